from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import ExclusionRules, Overwrite, Participant, Seed, StudyPath


def run_command(
    study: StudyPath,
    participant: Participant,
    trial: Annotated[int, typer.Option(metavar="N", help="The trial's number, as in the trials table.")],
    attempt: Annotated[int | None, typer.Option(help="Default: the completed one, or else the last.")] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Show this task, or 'all', with its responses. Default: the scored walk."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(help="The navigator. Default: paper for a route, survey for a goal alone, otherwise chance."),
    ] = None,
    exclusions: ExclusionRules = "frozen",
    seed: Seed = None,
    speed: Annotated[float, typer.Option(help="Playback speed, as a multiple of real time.")] = 1.0,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an MP4 file, with no window.")] = None,
    frame_rate: Annotated[float, typer.Option(help="The video's frames a second.")] = 30.0,
    overwrite: Overwrite = False,
) -> None:
    """Watch a participant and the navigator fitted to them side by side, or their responses in a task."""
    path = cosmopolis.replay(
        study,
        participant,
        trial,
        attempt=attempt,
        task=task,
        model=model,
        exclusions=exclusions,
        seed=seed,
        speed=speed,
        video=video,
        frame_rate=frame_rate,
        overwrite=overwrite,
    )
    if path:
        typer.echo(f"The replay is in {path}")
