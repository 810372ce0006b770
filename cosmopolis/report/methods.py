"""The Methods section, generated from the recordings."""

import re
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from cosmopolis.measures.roaming import get_cell_size
from cosmopolis.measures.strategy import compute_strategy_threshold
from cosmopolis.models.family import FilterModel
from cosmopolis.models.posterior import MIN_POOLED_PARTICIPANTS
from cosmopolis.models.result import Fit
from cosmopolis.report.demographics import describe_intake, tabulate_groups
from cosmopolis.report.flow import EXCLUSION_LABELS, describe_participant_flow
from cosmopolis.report.formatting import format_count, join_words, quote_name
from cosmopolis.report.procedure import (
    describe_breaks_and_stop_rules,
    describe_procedure,
    describe_routes_and_landmarks,
)
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, Section, TitledParagraph, WarningBlock
from cosmopolis.world.city import City

_DISPLAY_PHRASES = {
    "headset": "in a headset",
    "desktop": "on a desktop display",
    "offscreen": "with offscreen rendering",
    "none": "with no display",
}
_RULE_PHRASES = {
    "second_tries": "it was a second try at a reproduction",
    "recentred": "the VR runtime recentred",
    "max_pauses": "the number of pauses exceeded {}",
    "max_tracking_loss": "tracking was lost for more than {:g} s",
    "max_late_frames": "the share of late frames exceeded {:g}",
    "max_gaps": "the number of gaps in the track exceeded {}",
}


def build_methods_section(data: ReportData, fit: Fit | None) -> Section:
    blocks: list[Block] = []
    if len({setup.study_version for setup in data.setups}) > 1:
        first = data.reference_participant
        blocks.append(
            WarningBlock(f"The recordings hold several versions of the study. These methods are those of {first}.")
        )
    was_run = any(header.source != "imported" for header in data.headers)
    paragraphs = {
        "Participants": _describe_participants(data),
        "Apparatus": _describe_apparatus(data),
        "Routes and landmarks": describe_routes_and_landmarks(data) if was_run else (),
        "Procedure": describe_procedure(data) if was_run else (),
        "Breaks and stop rules": describe_breaks_and_stop_rules(data) if was_run else (),
        "Exclusions": _describe_exclusions(data),
        "Analysis": _describe_analysis(data),
        "Models": _describe_fit(fit) if fit else ["No model was fitted."],
    }
    blocks += [TitledParagraph(title, text) for title, sentences in paragraphs.items() if (text := " ".join(sentences))]
    return Section("methods", "Methods", [*blocks, *tabulate_groups(data)])


def _describe_participants(data: ReportData) -> Iterator[str]:
    participants = data.analysed_participants
    sources = Counter(participants["source"])
    yield from describe_participant_flow(data)
    if sources["simulated"]:
        models = sorted(
            {str(header.origin.get("model", "unknown")) for header in data.headers if header.source == "simulated"}
        )
        simulated_count = "All" if len(sources) == 1 else str(sources["simulated"])
        yield f"{simulated_count} of them were simulated, by the model {join_words(map(quote_name, models), 'or')}."
    if sources["imported"]:
        yield f"The tracks of {format_count(sources['imported'], 'participant')} were recorded elsewhere and imported."
        imported = [walk for walk in data.walks if walk.source == "imported" and walk.trial.route]
        if imported:
            yield f"Each of their routes was taken to have had {format_count(imported[0].viewings, 'viewing')}."
    yield from describe_intake(data, participants)


def _describe_city(city: City) -> str:
    if city.is_arena:
        if len(city.areas) == 1 and (radius := city.areas[0].radius):
            return f"The arena was a circle {2 * radius:g} m in diameter, bounded by a wall."
        west, south, east, north = city.geometry.bounds
        return f"The arena measured {east - west:.4g} × {north - south:.4g} m, and was bounded by a wall."
    x_extent, y_extent = (city.xy.max(axis=0) - city.xy.min(axis=0)).round(2)
    widths = " to ".join(f"{width:g}" for width in sorted({min(city.widths), max(city.widths)}))
    squares = f", and {format_count(len(city.areas), 'open area')}" if city.areas else ""
    buildings = " Buildings had their own outlines and heights." * (city.buildings == "footprints" and not city.scene)
    return (
        f"The {city.style} had {city.node_count:,} intersections over {x_extent:g} × {y_extent:g} m, with streets "
        f"{widths} m wide{squares}.{buildings}"
    )


def _describe_apparatus(data: ReportData) -> Iterator[str]:
    city, settings = data.study.city, data.study.settings
    yield _describe_city(city)
    displays = Counter(setup.display for setup in data.setups if setup.display)
    if not displays:
        return
    display_phrases = (
        _DISPLAY_PHRASES.get(name, name) + (f" ({format_count(count, 'sitting')})" if len(displays) > 1 else "")
        for name, count in displays.items()
    )
    rates = data.included["sample_rate"][data.included["source"] != "imported"].dropna()
    rate = f", at a median of {rates.median():.0f} frames a second" if len(rates) else ""
    versions = sorted({header.software["cosmopolis"] for header in data.headers if "cosmopolis" in header.software})
    software = f"Cosmopolis {join_words(versions)}".strip()
    yield f"It was presented by {software} {join_words(display_phrases)}{rate}."
    comfort = settings.comfort
    turning = {
        "body": "with their own body" if "headset" in displays else "freely",
        "snap": f"in steps of {comfort.snap_angle:g}°",
        "smooth": f"with a stick, at up to {comfort.smooth_rate:g}° a second",
    }
    yield (
        f"Participants moved at up to {settings.speed:g} m/s where their {settings.steering} faced, and turned "
        f"{turning[comfort.turning]}."
    )


def _describe_exclusions(data: ReportData) -> Iterator[str]:
    trials, rules = data.attempts, data.study.settings.exclusions
    criteria = [
        phrase.format(value)
        for key, phrase in _RULE_PHRASES.items()
        if (value := getattr(rules, key)) is not None and value is not False
    ]
    yield f"An attempt was excluded if {join_words(['it was not completed', *criteria], 'or if')}."
    changed_count = data.cohort.flow.rules_changed
    if data.cohort.exclusions == "current" and changed_count:
        yield f"These rules were changed after {format_count(changed_count, 'participant')} had been recorded."
    elif any(setup.settings.exclusions != rules for setup in data.setups):
        yield "Some participants were recorded under other rules, and those were applied to them."
    elif any(header.source != "imported" for header in data.headers):
        yield "These rules were fixed before recording."
    if len(counts := trials["exclusion"].value_counts()):
        reasons = "; ".join(f"{EXCLUSION_LABELS[str(reason)].lower()}: {count}" for reason, count in counts.items())
        yield f"Of {format_count(len(trials), 'attempt')}, {counts.sum()} did not count ({reasons})."


def _describe_analysis(data: ReportData) -> Iterator[str]:
    trials = data.tables["trials"]
    yield f"The data were analysed with Cosmopolis {version('cosmopolis')}."
    if len(trials) and not data.study.city.is_arena:
        area = "square, one street width a side" if data.study.city.grid else "junction area, where its streets overlap"
        yield (
            f"A visit was an entry into an intersection's {area}, and a decision was a move between neighbouring "
            "intersections."
        )
    yield from _describe_scores(data)
    if trials["success"].notna().any():
        yield "Lengths and latencies were summarised over successful trials."
    if data.walks and not data.study.settings.maze:
        yield (
            f"The intervals of the walks' measures by condition are 95% t intervals with standard errors clustered by "
            f"participant and by {data.cluster_column} "
            "(Cameron, Gelbach and Miller, 2011) and Satterthwaite's degrees of freedom; for rates they are Wilson "
            "intervals at the effective number of trials, and differences of rates are adjusted after Agresti and "
            "Caffo."
        )
    yield (
        "All other intervals and contrasts take one value from each participant for each cell, and are t intervals: "
        "paired within participants, and Welch's between them."
    )


def _describe_scores(data: ReportData) -> Iterator[str]:
    trials, city = data.included, data.study.city
    if trials["strategy"].notna().any():
        yield (
            "A successful walk was coded as a shortcut, the learned route or the reversed route, whichever was nearest "
            f"by Fréchet distance, or as ‘other’ if that distance exceeded {compute_strategy_threshold(city):.3g} m. "
            "The solution index was the number of shortcuts over the number of successes."
        )
    if trials["barrier_seen"].notna().any():
        yield "Excess length was the length walked after first seeing a barrier, less the shortest way from there."
    if trials["roaming_entropy"].notna().any():
        yield f"Roaming entropy was computed over cells of {get_cell_size(city):.3g} m."
    for task, _, scores, is_walk in data.results:
        if scores and not is_walk:
            definition = scores[0].meaning.split(". ")[0].rstrip(".") or scores[0].name.replace("_", " ")
            yield f"The main score of {quote_name(task)} was {re.sub('^The ', 'the ', definition)}."


def _describe_fit(fit: Fit) -> Iterator[str]:
    names = join_words(fit.models)
    yield f"The decisions were fitted with Bayesian navigators after Diard, Panagiotaki and Berthoz: {names}."
    filters = [model for model in fit.models.values() if isinstance(model, FilterModel)]
    others = [model for model in fit.models.values() if model not in filters]
    for subject, models in (("The priors", others), ("The priors of ‘filter’", filters)):
        if priors := {name: prior for model in models for name, prior in model.priors.items()}:
            prior_texts = (
                f"{prior.scale.removeprefix('linear')} {name} ~ N({prior.mean:.3g}, {prior.sd:g}²)".strip()
                for name, prior in priors.items()
            )
            yield f"{subject} were {join_words(prior_texts).replace('-', '−')}."
    if len(fit.models) > 1:
        yield "Models were compared for each participant by marginal likelihood and by leaving out one trial at a time."
        if len(fit.sources) >= MIN_POOLED_PARTICIPANTS:
            yield (
                "For the group they were ranked by an approximation to the marginal likelihood of a hierarchical "
                "model, and their frequencies were estimated by random-effects model selection (Rigoux et al., 2014)."
            )
        if filters and any(filters[0].decides_to_stop(walk.trial) for walk in fit.walks):
            yield "The decisions to stop entered the estimates of ‘filter’, but not the comparison."
    if fit.pooling == "partial" and len(fit.parameters):
        yield (
            f"For {join_words(map(quote_name, fit.parameters['model'].unique()))}, each transformed parameter was then "
            "taken as normal across participants, with that prior on its mean and a half-normal(1) on its spread."
        )
