"""Data quality, exclusions, questionnaires and the operator's notes."""

from collections.abc import Iterator

import pandas as pd

from cosmopolis.io.dictionary import get_study_column_name
from cosmopolis.measures.pooling import describe_pooling
from cosmopolis.participants.counterbalancing import describe_repeated_rows
from cosmopolis.recording.scanner_runs import list_scanner_runs
from cosmopolis.report.flow import EXCLUSION_LABELS, draw_flow_diagram
from cosmopolis.report.formatting import MISSING, format_count, format_number, format_range, join_words
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, CollapsibleBlock, FigureBlock, Section, TableBlock, WarningBlock
from cosmopolis.session.scanner_plan import TRIGGER_TASK

_FAULT_LABELS = {
    "late_frames": "Late frames",
    "tracking_loss": "Tracking loss (s)",
    "pauses": "Pauses",
    "recentrings": "Recentrings",
    "gaps": "Gaps between visits",
    "teleports": "Teleports",
    "missing_positions": "Missing positions",
}


def build_quality_section(data: ReportData) -> Section:
    trials, included = data.attempts, data.included
    blocks: list[Block] = [WarningBlock(message) for message in _list_warnings(data)]
    text = (
        f"Of {format_count(len(trials), 'attempt')}, the summaries and fits use {trials['exclusion'].isna().sum():,}."
    )
    if timeout_count := (included["end_reason"].eq("time_limit") & included["success"].eq(False)).sum():
        text += f" They include {format_count(timeout_count, 'trial')} that ran out of time, as unsuccessful."
    if not data.study.city.is_arena and (motionless_count := (included["moves"].fillna(0) == 0).sum()):
        text += f" In {format_count(motionless_count, 'included trial')}, no decision was made."
    imported = included[included["source"] == "imported"]
    if imported["sample_rate"].notna().any():
        text += (
            f" Imported tracks have a median of {format_number(imported['sample_rate'].median(), 1)} samples a second, "
            f"and on average {100 * imported['off_street'].mean():.1f}% of a track's positions lie on no street."
        )
    blocks.append(text)
    caption = (
        "Flow of participants and attempts. Attempts are counted for those who are neither withdrawn nor erased. "
        "A decision is a researcher's, made after recording; a rule is one of the study's exclusion rules."
    )
    blocks.append(FigureBlock("flow", draw_flow_diagram(data), caption))
    if trials["exclusion"].dropna().ne("practice").any():
        blocks.append(TableBlock("Attempts that are left out, by their first reason.", _tabulate_exclusions(trials)))
    blocks += _describe_faults(included)
    blocks += _describe_scanner_runs(data)
    if len(scores := pd.DataFrame(_list_scores(data))):
        blocks.append(TableBlock("Sickness and questionnaires, over participants.", scores))
    if len(answers := pd.DataFrame(_list_answers(data))):
        blocks.append(TableBlock("Choices, and ratings that follow no walk, over all answers.", answers))
    if data.notes:
        notes = pd.DataFrame(data.notes, columns=["Participant", "Trial", "Note"], dtype=object)
        blocks.append(
            CollapsibleBlock(
                "The operator's notes",
                format_count(len(notes), "note"),
                [TableBlock("As typed.", notes.where(notes.notna(), MISSING))],
            )
        )
    return Section("quality", "Data quality", blocks)


def _tabulate_exclusions(trials: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"Reason": EXCLUSION_LABELS[str(reason)], "Attempts": len(rows), "Participants": rows["participant"].nunique()}
        for reason, rows in trials.groupby("exclusion", sort=False)
    )


def _list_warnings(data: ReportData) -> list[str]:
    messages = [sentence.replace("`", "") for sentence in describe_pooling(data.setups)]
    messages += describe_repeated_rows(data.cohort.repeated_rows)
    if changed_count := data.cohort.flow.rules_changed:
        messages.append(
            "The current exclusion rules in study.toml differ from those frozen in the recordings of "
            f"{format_count(changed_count, 'participant')}. This report applies the {data.cohort.exclusions} rules."
        )
    return messages


def _describe_faults(trials: pd.DataFrame) -> list[Block]:
    """Tabulate the faults that occur in `trials`, and name in one sentence those that were measured but do not."""
    rows, absent_faults = [], []
    for column, label in _FAULT_LABELS.items():
        values, decimals = trials[column].dropna().astype(float), int(column == "tracking_loss")
        if values.any():
            participant, trial_number = trials.loc[[values.idxmax()], ["participant", "trial"]].iloc[0]
            maximum = format_number(values.max(), decimals)
            rows.append(
                {
                    "Fault": label,
                    "Trials affected": f"{(values > 0).sum():,} of {len(values):,}",
                    "In all": format_number(values.sum(), decimals),
                    "Most in one trial": f"{maximum} ({participant}, trial {trial_number})",
                }
            )
        elif len(values):
            absent_faults.append(label.lower().removesuffix(" (s)"))
    caption = "Faults in the included trials. No move is invented across a gap, and no length across a teleport."
    blocks: list[Block] = [TableBlock(caption, pd.DataFrame(rows))] if rows else []
    if absent_faults:
        blocks.append(f"No included trial has {join_words(absent_faults, 'or')}.")
    return blocks


def _describe_scanner_runs(data: ReportData) -> Iterator[Block]:
    rows = [
        {
            "Participant": participant.code,
            "Sitting": recording.header.sitting,
            "Run": number,
            "Status": run.status,
            "Duration (s)": format_number(run.duration, 1),
            "Pulses": len(run.pulse_times),
            "Longest interval (s)": format_number(run.pulse_intervals.max(), 2)
            if run.pulse_intervals.size
            else MISSING,
        }
        for participant in data.cohort.participants
        if any(TRIGGER_TASK in file.header.tasks for file in participant.files)
        for recording in participant.sittings
        for number, run in enumerate(list_scanner_runs(recording), 1)
    ]
    if rows:
        interrupted_count = sum(row["Status"] == "interrupted" for row in rows)
        caption = "An interval of more than one TR means that a pulse was missed."
        summary = f"{format_count(len(rows), 'run')}, {interrupted_count} interrupted"
        yield CollapsibleBlock("Scanner runs", summary, [TableBlock(caption, pd.DataFrame(rows).astype(str))])


def _list_scores(data: ReportData) -> Iterator[dict[str, str]]:
    answers = data.select_responses("answers")
    scores = {
        "Highest sickness rating (0 to 20)": answers[answers["question"] == "sickness"]
        .groupby("participant")["value"]
        .max()
    }
    for (scale, score, when), rows in data.select_responses("questionnaires").groupby(
        ["scale", "score", "when"], sort=False
    ):
        scores[f"{str(scale).upper()} {score}, at the {when}"] = rows.groupby("participant")["value"].mean().dropna()
    for name, values in scores.items():
        if len(values):
            yield {
                "Score": name,
                "Participants": str(len(values)),
                "Mean (SD)": f"{format_number(values.mean(), 1)} ({format_number(values.std(), 1)})",
                "Range": format_range(values.min(), values.max(), 1),
            }


def _list_answers(data: ReportData) -> Iterator[dict[str, str]]:
    """Summarise the choices, and the ratings that the Finding section does not show."""
    answers, walks = data.select_responses("answers"), data.included
    rated_walks = [
        name
        for name in data.questions
        if pd.Series(walks.get(get_study_column_name("trials", name)), dtype=object).count()
    ]
    for question in data.questions.values():
        for when, rows in answers[answers["question"] == question.name].groupby("when", sort=False):
            if rows["correct"].notna().any():
                summary = f"{rows['correct'].sum()} of {rows['correct'].count()} correct"
            elif question.options:
                summary = "; ".join(f"{choice}: {count}" for choice, count in rows["choice"].value_counts().items())
            elif when != "trial" or question.name not in rated_walks:
                summary = (
                    f"mean {format_number(rows['value'].mean(), 1)} on a scale of {question.low} to {question.high}"
                )
            else:
                continue
            yield {
                "Question": question.name if question.text.startswith("$") else question.text,
                "Asked at": str(when),
                "Answers": summary,
            }
