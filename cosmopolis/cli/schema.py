import typer

import cosmopolis
from cosmopolis.cli.options import StudyPath


def run_command(study: StudyPath) -> None:
    """Write the JSON Schemas with which an editor completes and checks a study's files."""
    from cosmopolis.study.json_schema import MODELS_BY_FILE_NAME, format_schema_directive

    paths = cosmopolis.write_schemas(study)
    typer.echo(f"Wrote the schemas in {paths[0].parent}. An editor uses one if the file's first line names it:")
    for file_name in MODELS_BY_FILE_NAME:
        typer.echo(f"  {file_name:<11} {format_schema_directive(file_name)}")
