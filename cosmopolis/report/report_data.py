"""The tables, tracks and settings from which a report is built."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from cosmopolis.io.dictionary import TableSchemas
from cosmopolis.io.privacy import PrivacyPolicy, load_privacy_policy
from cosmopolis.measures.pooling import Setup, find_reference
from cosmopolis.measures.records import Trace, merge_declarations, read_records
from cosmopolis.measures.scores import TaskResults, list_task_results
from cosmopolis.measures.tables import tabulate_records
from cosmopolis.measures.walk import Walk
from cosmopolis.participants.cohort import Cohort, select_cohort
from cosmopolis.recording.schema import Header
from cosmopolis.study.loading import Study, StudyLike
from cosmopolis.study.phase_settings import QuestionContent
from cosmopolis.study.task_declaration import TaskDeclaration


def get_factor_key(name: str) -> str:
    """Return the column of a trial factor in `ReportData.results`. It is the same for all tables."""
    return f"factor:{name}"


@dataclass(frozen=True, eq=False)
class ReportData:
    study: Study
    """The study stored in the first recording of `reference_participant`."""
    reference_participant: str
    """The code of the first participant with an included attempt, or else of the first participant."""
    tables: dict[str, pd.DataFrame]
    traces: list[Trace]
    """One for each row of `trials`, included or not."""
    headers: list[Header]
    setups: list[Setup]
    notes: list[tuple[str, int | None, str]]
    """The participant, trial and text of each operator note."""
    cohort: Cohort
    privacy_policy: PrivacyPolicy
    declarations: dict[str, TaskDeclaration]
    attempts: pd.DataFrame
    """The `participant`, `practice` and `exclusion` of every attempt, with or without a scored walk."""

    def select_walks(self, task: str) -> ReportData:
        """Return a copy whose `trials` has only the walks of `task`."""
        trials = self.tables["trials"]
        return replace(self, tables=self.tables | {"trials": trials[trials["task"] == task]})

    @cached_property
    def _schemas(self) -> TableSchemas:
        return TableSchemas((setup.settings for setup in self.setups), [self.declarations])

    @property
    def trial_factors(self) -> list[str]:
        return list(self._schemas.get_factor_names("trials"))

    @cached_property
    def questions(self) -> dict[str, QuestionContent]:
        """The study's questions by name: those of `[[questions]]`, and the tasks in its blocks."""
        settings = self.study.settings
        questions: dict[str, QuestionContent] = {question.name: question for question in settings.questions}
        for task in (task for block in settings.blocks for task in block.tasks if task["task"] == "question"):
            fields = {key: value for key, value in task.items() if key in QuestionContent.model_fields}
            # Only the text may differ between trials.
            if not any(str(value).startswith("$") for key, value in fields.items() if key != "text"):
                questions.setdefault(task["name"], QuestionContent.model_construct(**fields))
        return questions

    @cached_property
    def results(self) -> list[TaskResults]:
        """The included rows of each task, in the order in which the tasks were first run.

        If only some participants have a group, such as imported animals, the source of the others is their group.
        """
        has_groups = any(header.group for header in self.headers)
        order = {name: index for index, name in enumerate(self.tables["tasks"]["task"].unique())}
        all_results = []
        for results in list_task_results(self.tables, self.declarations):
            names = self._schemas.get_factor_names("trials" if results.is_walk else results.task)
            factors = {get_factor_key(name): results.rows[column] for name, column in names.items()}
            rows = results.rows.assign(**factors)
            if has_groups:
                rows["group"] = rows["group"].fillna(rows["source"])
            all_results.append(results._replace(rows=rows))
        return sorted(all_results, key=lambda results: order.get(results.task, 0))

    @cached_property
    def block_steps(self) -> pd.DataFrame:
        """The 1-based `repetition` and `trial` of each trial within its block, indexed by participant and trial.

        Both run on across sittings. Where `[schedule]` orders a block, a repetition is a further trial of one route.
        """
        columns = ["participant", "source", "trial", "block", "sitting", "repetition"]
        trials = pd.concat([self.tables["trials"][[*columns, "route"]], self.tables["tasks"][columns]])
        trials = trials.dropna(subset="trial").drop_duplicates(["participant", "trial"]).reset_index(drop=True)
        trials = trials.astype(dict.fromkeys(["trial", "sitting", "repetition"], float)).fillna({"block": ""})
        # Imported participants may lack trials, so their steps are counted over all of them.
        keys = [trials["participant"].mask(trials["source"] == "imported", ""), trials["block"]]
        listed_blocks = [block.name for block in self.study.settings.blocks if not isinstance(block.trials, str)]
        passes = (
            (trials["sitting"] * (trials["repetition"].max() + 1) + trials["repetition"]).groupby(keys).rank("dense")
        )
        encounters = trials.groupby(["participant", "block", "route"])["trial"].rank("dense").fillna(1)
        steps = {
            "repetition": passes.where(trials["block"].isin(listed_blocks), encounters),
            "trial": trials["trial"].groupby(keys).rank("dense"),
        }
        return pd.DataFrame(steps).set_axis(pd.MultiIndex.from_frame(trials[["participant", "trial"]]))

    @property
    def simulated(self) -> bool:
        """Whether any participant is simulated."""
        return any(header.source == "simulated" for header in self.headers)

    @property
    def participants_label(self) -> str:
        """The participants' label in legends."""
        sources = {header.source == "simulated" for header in self.headers}
        return "Simulated participants" if sources == {True} else "Participants"

    @property
    def cluster_column(self) -> str:
        """The column of `trials` by which standard errors are clustered, besides the participant."""
        return "route" if len(self.reproduced_routes) else "goal"

    @cached_property
    def reproduced_routes(self) -> pd.Series:
        """The route of each included walk that has one. One that only classifies the walk does not count."""
        trials = self.included
        is_label = (trials["source"] == "imported") & trials["strategy"].isna()
        return trials["route"][(trials["route"] != "") & (trials["route_length"].notna() | is_label)]

    @cached_property
    def included(self) -> pd.DataFrame:
        """The included rows of `trials`. Their index is an index into `traces`."""
        trials = self.tables["trials"]
        return trials[trials["included"]].fillna({"condition": self.format_condition(""), "route": ""})

    @cached_property
    def analysed_participants(self) -> pd.DataFrame:
        """The rows of `participants` that have an included walk or response; in a study without any, any trial."""
        participants, attempts = self.tables["participants"], self.attempts
        tables = [results.rows for results in self.results] or [attempts[attempts["exclusion"].isna()]]
        return participants[participants["participant"].isin(pd.concat(table["participant"] for table in tables))]

    @cached_property
    def retained_codes(self) -> set[str]:
        """The codes of the participants who are not excluded by decision."""
        return {participant.code for participant in self.cohort.participants if not participant.excluded}

    def select_responses(self, table_name: str) -> pd.DataFrame:
        """Return `answers` or `questionnaires` without the rows of participants who are excluded by decision."""
        table = self.tables[table_name]
        return table[table["participant"].isin(self.retained_codes)]

    def format_condition(self, name: str) -> str:
        """Return the label of a condition. `name` is empty for an imported track that has none."""
        return name or ("all trials" if self.tables["trials"]["condition"].isna().all() else "other trials")

    @cached_property
    def walks(self) -> list[Walk]:
        """The walks of the included attempts."""
        return [self.traces[index].walk for index in self.included.index]

    @cached_property
    def conditions(self) -> list[str]:
        """The conditions that have an included attempt, in the study's order."""
        observed_conditions = list(self.included["condition"].unique())
        return [
            name
            for name in dict.fromkeys([*self.study.settings.conditions, *observed_conditions])
            if name in observed_conditions
        ]


def load_report_data(study: StudyLike, source: str | None = None, exclusions: str = "frozen") -> ReportData:
    cohort = select_cohort(study, source, exclusions)
    participants = cohort.participants
    records = read_records(participants)
    traces = [trace for record in records for trace in record.traces]
    reference = find_reference(participants, (trace.walk for trace in traces))
    return ReportData(
        reference.sittings[0].study,
        reference.header.participant,
        tabulate_records(records),
        traces,
        [participant.header for participant in participants],
        [setup for record in records for setup in record.setups],
        [note for record in records for note in record.notes],
        cohort,
        load_privacy_policy(study),
        merge_declarations(records),
        pd.DataFrame(
            [row for record in records for row in record.attempts], columns=["participant", "practice", "exclusion"]
        ).astype({"practice": bool}),
    )
