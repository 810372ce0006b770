"""The texts that a participant sees. A study replaces any of them in its [text] table."""

from pydantic import Field

from cosmopolis.study.config_model import ConfigModel

PLACEHOLDERS = ("trial", "trials", "viewing", "viewings", "confirm", "walk", "choose", "stick")


class Text(ConfigModel):
    font: str | None = Field(
        None,
        description="The path of a TrueType or OpenType font in the study directory, for scripts other than Latin, "
        "Greek and Cyrillic.",
    )

    confirm_headset: str = Field("the trigger", description="The value of `{confirm}` in a headset.")
    confirm_desktop: str = Field("Space", description="The value of `{confirm}` on the desktop.")
    walk_headset: str = Field(
        "Push the stick forward to walk. Turn your body to change direction.",
        description='The value of `{walk}` in a headset with `turning = "body"`.',
    )
    walk_seated: str = Field(
        "Push the left stick forward to walk. Push the right stick sideways to turn.",
        description="The value of `{walk}` in a headset with snap or smooth turning.",
    )
    walk_desktop: str = Field(
        "Hold W or the up arrow to walk. Move the mouse to turn.", description="The value of `{walk}` on the desktop."
    )
    choose_headset: str = Field(
        "Choose with the stick, then press {confirm}.",
        description="The value of `{choose}`, the footer of a question, in a headset.",
    )
    choose_desktop: str = Field(
        "Choose with the arrow keys, then press {confirm}.",
        description="The value of `{choose}`, the footer of a question, on the desktop.",
    )
    stick_headset: str = Field("the stick", description="The value of `{stick}` in a headset.")
    stick_desktop: str = Field("the arrow keys", description="The value of `{stick}` on the desktop.")
    proceed: str = Field("Press {confirm} to continue.", description="The footer of an instruction panel.")

    welcome: str = Field(
        "Welcome.\n\nYou will be taken along routes through a town. Then you will walk each one yourself.",
        description="Shown at the start of a route study.",
    )
    welcome_maze: str = Field(
        "Welcome.\n\nYou will be placed in a maze, in which a goal is hidden.",
        description="Shown at the start of a maze study.",
    )
    resumed: str = Field(
        "Welcome back.\n\nWe will go on from where we stopped.", description="Shown when a participant resumes."
    )
    calibration: str = Field(
        "Stand or sit upright, and look straight ahead.", description="Shown before height and heading are calibrated."
    )
    practice: str = Field(
        "First, some practice.\n\n{walk}\n\nFollow the arrows to the end.",
        description="Shown before the first practice walk.",
    )
    practice_again: str = Field(
        "Let us practise once more.\n\nFollow the arrows to the end.",
        description="Shown before each later practice walk.",
    )
    practice_button: str = Field(
        "Press {confirm} when you are there.", description='Appended to the practice instruction with `end = "button"`.'
    )
    memorization: str = Field(
        "Route {trial} of {trials}\n\nWatch the route and remember it. (Viewing {viewing} of {viewings})",
        description="Shown before each movie.",
    )
    reproduction_button: str = Field(
        "Now walk the same route yourself.\n\n{walk}\n\nPress {confirm} when you are at its end.",
        description='Shown before a reproduction with `end = "button"`.',
    )
    reproduction_arrival: str = Field(
        "Now walk the same route yourself, to its end.\n\n{walk}",
        description='Shown before a reproduction with `end = "arrival"`.',
    )
    watch: str = Field("Watch the route and remember it.", description="Shown before the task `watch`.")
    start_label: str = Field("The route starts here.", description="Shown at the start of a movie with `mark_ends`.")
    goal_label: str = Field("The route ends here.", description="Shown at the end of a movie with `mark_ends`.")
    follow: str = Field(
        "Follow the arrows, and remember the route.\n\n{walk}", description="Shown before the task `follow`."
    )
    explore: str = Field("Explore the town freely.\n\n{walk}", description="Shown before `explore` without targets.")
    explore_targets: str = Field(
        "Explore the town until you have found all of these.\n\n{walk}",
        description="Shown above the targets of `explore`.",
    )
    retrace_button: str = Field(
        "You are at the end of the route. Walk it back to its start.\n\n{walk}\n\nPress {confirm} when you are there.",
        description='Shown before `retrace` with `end = "button"`.',
    )
    retrace_arrival: str = Field(
        "You are at the end of the route. Walk it back to its start.\n\n{walk}",
        description='Shown before `retrace` with `end = "arrival"`.',
    )
    go_to: str = Field(
        "Go to this landmark: {goal}.\n\n{walk}",
        description="Shown before `go_to`, above the goal's picture. `{goal}` is its label.",
    )
    go_to_hidden: str = Field(
        "Find the hidden goal.\n\n{walk}", description="Shown before `go_to` if the goal is hidden or has no landmark."
    )
    go_to_button: str = Field(
        "Press {confirm} when you are there.",
        description='Appended to the instruction of `go_to` with `end = "button"`.',
    )
    go_to_feedback: str = Field(
        "The goal is now marked. Walk to it.", description="Shown when `go_to` with `feedback` ends away from the goal."
    )
    complete_triangle: str = Field(
        "Walk to the marker, and then to the next one. When it disappears, walk straight back to where you started, "
        "and press {confirm}.\n\n{walk}",
        description="Shown before `complete_triangle`.",
    )
    complete_triangle_point: str = Field(
        "Walk to the marker, and then to the next one. There, point to where you started. Then walk straight back to "
        "it, and press {confirm}.\n\n{walk}",
        description="Shown before `complete_triangle` with `point`.",
    )
    collect_object: str = Field(
        "Walk to this object, and remember where it stands: {object}.\n\n{walk}",
        description="Shown before `collect_object`, above the object's picture. `{object}` is its label.",
    )
    replace_object: str = Field(
        "Walk to where this object belongs: {object}.\n\nPress {confirm} when you are there.",
        description="Shown before `replace_object`, above the object's picture. `{object}` is its label.",
    )
    replace_object_feedback: str = Field(
        "The object now stands where it belongs. Walk to it.",
        description="Shown after the response of `replace_object` with `feedback`.",
    )
    habituation: str = Field(
        "Explore the maze freely.\n\n{walk}", description="Shown before a maze's habituation trial."
    )
    search: str = Field(
        "Trial {trial}\n\nFind the hidden goal by the shortest way you can.\n\n{walk}",
        description="Shown before a maze's training or test trial.",
    )
    time_up: str = Field("Time is up for this one.", description="Shown when a time limit is reached.")
    point_start: str = Field(
        "Next, you will stand where you stopped.\n\n"
        "There, turn until the cross points to where you started, as the crow flies. Then press {confirm}.",
        description="Shown before pointing to the start.",
    )
    point_goal: str = Field(
        "Next, you will stand at the start.\n\n"
        "There, turn until the cross points to the end of the route, as the crow flies. Then press {confirm}.",
        description="Shown before pointing to the goal.",
    )
    start_name: str = Field(
        "start of your walk", description="The value of `{target}` for a walk's start that has no landmark."
    )
    point_at: str = Field(
        "Next, you will stand at the {at}.\n\nLook around, and then point to the landmark that is shown.",
        description="Shown before `point` with `at`, above the picture of that location.",
    )
    point_here: str = Field(
        "Next, you will point to a place, as the crow flies.", description="Shown before any other `point`."
    )
    point_prompt: str = Field("Point to the {target}.", description="Shown under the cross in `point`.")
    point_footer: str = Field("Aim the cross at it, then press {confirm}.", description="The footer of `point_prompt`.")
    jrd: str = Field(
        "Imagine standing at the {standing}, facing the {facing}. Where is the {target}?",
        description="The prompt of `jrd`.",
    )
    jrd_footer: str = Field("Turn with {stick}, then press {confirm}.", description="The footer of `jrd`.")
    distance_line: str = Field(
        "How far is it from the {at} to the {target}, as the crow flies?",
        description="The prompt of `estimate_distance` with `at`.",
    )
    distance_streets: str = Field(
        "How far is the shortest walk from the {at} to the {target}?",
        description='The prompt of `estimate_distance` with `along = "streets"`.',
    )
    distance_here: str = Field(
        "How far is it from here to the {target}, as the crow flies?",
        description="The prompt of `estimate_distance` without `at`.",
    )
    distance_footer: str = Field(
        "Set it with {stick}, then press {confirm}.", description="The footer of `estimate_distance`."
    )
    metres: str = Field("m", description="The unit after a distance, which is in metres.")
    recognize: str = Field("Did you see this in the town?", description="The prompt of `recognize`.")
    recognize_old: str = Field("Yes, I saw it", description="The left button of `recognize`.")
    recognize_new: str = Field("No, it is new", description="The right button of `recognize`.")
    recall_direction: str = Field(
        "Which way did the route go at the {target}?", description="The prompt of `recall_direction`."
    )
    turns_forward: str = Field(
        "You will be carried along the route again.\n\nAt each junction, choose the street that the route took.",
        description="Shown before `choose_turns`.",
    )
    turns_forward_prompt: str = Field("Which way did the route go?", description="Shown at each of its junctions.")
    turns_reverse: str = Field(
        "You will be carried back from the end of the route.\n\n"
        "At each junction, choose the street that leads back to the start.",
        description='Shown before `choose_turns` with `direction = "reverse"`.',
    )
    turns_reverse_prompt: str = Field("Which way leads back?", description="Shown at each of its junctions.")
    turns_origin: str = Field(
        "You will come to a junction of the route by another street.\n\n"
        "Choose the street that you came from when you learned the route.",
        description='Shown before `choose_turns` with `direction = "other_arm"`.',
    )
    turns_origin_prompt: str = Field(
        "Which street did you first come from?", description="Shown at each of its junctions."
    )
    turns_continuation: str = Field(
        "You will come to a junction of the route by another street.\n\nChoose the street in which the route went on.",
        description='Shown before `choose_turns` with `ask = "continuation"`.',
    )
    turns_continuation_prompt: str = Field(
        "In which street did the route go on?", description="Shown at each of its junctions."
    )
    order_landmarks: str = Field(
        "Put these in the order in which you passed them.", description="The prompt of `order_landmarks`."
    )
    order_footer: str = Field(
        "Choose the next one with {stick}, then press {confirm}. Choose one again to take it back.",
        description="The footer of `order_landmarks`.",
    )
    place_on_map: str = Field("Put each landmark where it stands.", description="The prompt of `place_on_map`.")
    map_move: str = Field(
        "Move it with {stick}, then press {confirm}.", description="Shown while a landmark is moved on the map."
    )
    map_review: str = Field(
        "Choose Done, or a landmark to move again, with {stick}. Then press {confirm}.",
        description="Shown when every landmark is on the map.",
    )
    done: str = Field("Done", description="The button that ends `order_landmarks` and `place_on_map`.")
    scanner_wait: str = Field(
        "Please lie still.\n\nThe scan will begin shortly.", description="Shown during `wait_for_trigger`."
    )
    check_gaze: str = Field(
        "A dot will appear in a few places.\n\nKeep your head still, and look at its centre until it moves.",
        description="Shown before `check_gaze`.",
    )
    rest: str = Field("Take a break.", description="Shown during a break.")
    baseline: str = Field(
        "Please keep still and look at the cross until it disappears.", description="Shown before a baseline."
    )
    sickness: str = Field("How sick do you feel right now?", description="The question of the sickness rating.")
    sickness_low: str = Field("Not at all", description="The label of the sickness rating 0.")
    sickness_high: str = Field("Very sick", description="The label of the sickness rating 20.")
    paused: str = Field("Paused.\n\nPlease wait.", description="Shown during a pause.")
    stopped: str = Field(
        "We will stop here.\n\nPlease tell the experimenter.",
        description="Shown when a sickness rating stops the sitting.",
    )
    goodbye: str = Field(
        "That was the last one.\n\nThank you for taking part.", description="Shown at the end of a sitting."
    )
