import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import Participant, Seed, StudyPath, parse_numbers, parse_pairs
from cosmopolis.errors import UserError


def run_command(
    study: StudyPath,
    participant: Participant,
    display: Annotated[
        str | None,
        typer.Option(help="headset, desktop, offscreen or none. Default: the rig's, or none for an autopilot."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on after a stop, or start the next sitting.")] = False,
    sitting: Annotated[
        int | None, typer.Option(help="With --resume: start this sitting, and leave the one before unfinished.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="The participant's group. Asked for if the study has groups.")
    ] = None,
    intake: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=VALUE", help="An intake field. Those not given are asked for.")
    ] = None,
    autopilot: Annotated[str | None, typer.Option(metavar="MODEL", help="Let a model drive.")] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=NUMBER", help="A parameter of the autopilot's model.")
    ] = None,
    seed: Seed = None,
    fast: Annotated[bool, typer.Option("--fast", help="Run the autopilot on a simulated clock.")] = False,
    frame_rate: Annotated[float, typer.Option(help="Frames a second with --display none or offscreen.")] = 60.0,
) -> None:
    """Run one sitting of one participant, and record it."""
    intake_values = parse_pairs(intake, "--intake")
    if not resume and not autopilot and sys.stdin.isatty():
        group, intake_values = _prompt_for_enrolment(study, participant, group, intake_values)
    result = cosmopolis.run(
        study,
        participant,
        display=display,
        resume=resume,
        sitting=sitting,
        group=group,
        intake=intake_values,
        autopilot=autopilot,
        parameters=parse_numbers(parameters, "--set"),
        seed=seed,
        fast=fast,
        frame_rate=frame_rate,
    )
    outcome = "is finished" if result.finished else f"stopped early ({result.reason})"
    typer.echo(f"Sitting {result.number} of {result.participant} {outcome}. Everything is saved in {result.path}")
    if not result.finished:
        model = f" --autopilot {autopilot}" if autopilot else ""
        typer.echo(f'To resume: cosmopolis run "{study}" --participant "{result.participant}" --resume{model}')


def _prompt_for_enrolment(
    study: StudyPath, participant: str, group: str | None, intake_values: dict[str, str]
) -> tuple[str, dict[str, str]]:
    """Prompt for the missing group and intake values, after validating the code and the values already given."""
    from cosmopolis.participants.codes import clean_code
    from cosmopolis.participants.intake import parse_group, parse_intake, parse_intake_value
    from cosmopolis.participants.registry import read_registry
    from cosmopolis.session.enrolment import require_unused_code

    loaded = cosmopolis.load_study(study)
    settings = loaded.settings
    require_unused_code(read_registry(loaded.directory), clean_code(participant))
    parse_intake(settings, intake_values, required=False)
    if settings.groups and group is None:
        group = _prompt_until_valid("group", settings.groups, partial(parse_group, settings))
    group = parse_group(settings, group)
    for field in settings.intake:
        if field.name.casefold() not in map(str.casefold, intake_values):
            intake_values[field.name] = _prompt_until_valid(
                field.name, field.options, partial(parse_intake_value, field)
            )
    return group, intake_values


def _prompt_until_valid(name: str, options: Sequence[str], validate: Callable[[str], object]) -> str:
    while True:
        answer: str = typer.prompt(
            f"{name} ({', '.join(options)})" if options else name, default="", show_default=False
        )
        try:
            validate(answer)
            return answer
        except UserError as error:
            typer.echo(error)
