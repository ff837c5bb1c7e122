"""One function a command."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import riskfactors as rf
from riskfactors.cli import options
from riskfactors.cli.spelling import Keys, runs_study_file, wording_for
from riskfactors.cli.streams import show, tell
from riskfactors.messages.parts import listing
from riskfactors.options.table import (
    DECLARED,
    DESIGN,
    DRAFT,
    EFFECTS,
    FIT,
    LABELS,
    MISSING,
    MODEL,
    OUTCOME,
    PREDICTION,
    READING,
    REPORT,
    SCREEN,
    SOLVING,
    TABULATION,
    UNTABULATED,
)
from riskfactors.output import write_whole

if TYPE_CHECKING:
    from riskfactors.data.missing_codes import Missing
    from riskfactors.document.blocks import Block
    from riskfactors.model.analysis_plan import AnalysisPlan
    from riskfactors.model.fit import Fit
    from riskfactors.study.plan import Source

_PLANNED = (*READING, *FIT, *DECLARED, *REPORT)


def fit(arguments: Namespace) -> None:
    with _planned(arguments) as plan:
        _refuse_overwriting(plan.data, {"the study file": arguments.data}, {"--save": arguments.save})
        *_, model = plan.fit().values()
        result = (_effects if plan.outcome is None else _exposure_table)(arguments, plan, model)
    if arguments.save is not None:
        model.save(arguments.save)
    show(result, for_programs=arguments.format != "text")


def _effects(arguments: Namespace, plan: AnalysisPlan, model: Fit) -> str:
    from riskfactors.document.csv_files import to_csv
    from riskfactors.document.text import to_console
    from riskfactors.present.layouts.fits import fit_blocks

    shown = plan.reported(entry.name for entry in EFFECTS)
    if arguments.format == "text":
        return to_console(_worded(arguments, fit_blocks(model, labels=plan.report.get("labels"), **shown))) + "\n"
    result = to_csv(model.effects(**shown)) if arguments.format == "csv" else _json(model, shown)
    _tell_notes(arguments, model.notes)
    return result


def _exposure_table(arguments: Namespace, plan: AnalysisPlan, model: Fit) -> str:
    """A plan that has no formula has no one model to print."""
    from riskfactors.document.text import to_console

    table = rf.exposure_table(model, **plan.reported(["exposures", "adjust", "per", "scores", "alpha", "interval"]))
    if arguments.format == "text":
        return to_console([rf.table(table)]) + "\n"
    _tell_notes(arguments, table.attrs.get("notes", ()))
    return _tidy(table, arguments.format)


def report(arguments: Namespace) -> None:
    from riskfactors.document.formats import require_format

    with _planned(arguments) as plan:
        outputs = {"--output": arguments.output, "--save": arguments.save}
        _refuse_overwriting(plan.data, {"the study file": arguments.data}, outputs)
        require_format(arguments.output)  # a wrong suffix should not cost a fit
        fits = plan.fit()
        *_, model = fits.values()
        rf.report(fits if len(fits) > 1 else model, arguments.output, **plan.report)
    if arguments.save is not None:
        model.save(arguments.save)
    if "adjust" not in plan.report:  # then the paper's models are others, and it gives their notes
        _tell_notes(arguments, model.notes)
    tell(f"Wrote {arguments.output}")


def screen(arguments: Namespace) -> None:
    from riskfactors.analysis.screening.exposures import asked_for
    from riskfactors.analysis.screening.findings import tidy_screen
    from riskfactors.analysis.screening.screen import run_screen
    from riskfactors.formula.expressions import Scope
    from riskfactors.present.layouts.screens import screen_blocks

    with _planned(arguments, takes_formula=True) as plan:
        _refuse_overwriting(plan.data, {"the study file": arguments.data}, {"--output": arguments.output})
        chosen = plan.reported(entry.name for entry in SCREEN) | options.chosen(arguments, SCREEN)
        if not chosen.get("exposures"):
            raise rf.RiskFactorsError(
                "Say which columns to screen, such as --exposures 'snp_*' or --exposures ham,eggs."
            )
        form = arguments.format or _form(arguments.output, "screen", {".csv": "csv", ".json": "json"})
        plan.refuse_options((entry.name for entry in SOLVING), "A screen")
        formula = arguments.formula or plan.adjustment
        data: Any = plan.data
        given = dict(plan.arguments)
        if plan.file_text is not None:
            data = plan.study(formula, asked_for(chosen["exposures"]))
            given = {entry.name: None for entry in DESIGN}
            given |= {entry.name: plan.arguments[entry.name] for entry in MODEL if entry.name in plan.arguments}
        found = run_screen(formula, data, chosen["exposures"], given, chosen.get("alpha", 0.05), Scope())
    if form == "text":
        _put_text(arguments, screen_blocks(found))
        return
    _tell_notes(arguments, found.notes)
    if form == "table":
        rf.table(tidy_screen(found)).save(arguments.output)
    else:
        _put(arguments.output, _tidy(tidy_screen(found), form), for_programs=True)


def tabulate(arguments: Namespace) -> None:
    from riskfactors.cli.saving import save_blocks
    from riskfactors.document.printing import laid_out

    with _planned(arguments, takes_formula=True) as plan:
        _refuse_overwriting(plan.data, {"the study file": arguments.data}, {"--output": arguments.output})
        form = _form(arguments.output, "table", {".csv": "table"})
        plan.refuse_options((*UNTABULATED, "offset", "robust", "l1", "l2"), "A table")
        plan.require_odds_ratios("A table")
        formula = arguments.formula or plan.crude
        study = plan.study(formula, lambda name: False)
        found = rf.tabulate(
            formula,
            study,
            **plan.reported(["alpha"]) | {"scores": plan.scores_for(formula)} | options.chosen(arguments, TABULATION),
        )
    if form == "text":
        _put_text(arguments, laid_out(found))
    else:
        save_blocks(laid_out(found), arguments.output)
        _tell_notes(arguments, found.notes)


def new(arguments: Namespace) -> None:
    from riskfactors.reporting.study_draft import write_draft

    undecided = write_draft(arguments.data, arguments.output, options.chosen(arguments, (*READING, *DRAFT)))
    tell(f"Wrote {arguments.output}")
    for question in undecided:
        tell(f"To decide before it will run: {Keys()(question)}")


def _form(output: str | None, subject: str, others: Mapping[str, str]) -> str:
    """What an output's suffix asks for."""
    forms = dict.fromkeys([".docx", ".html", ".md", ".xlsx"], "table") | dict(others) | {".txt": "text"}
    suffix = os.path.splitext(output or "")[1].lower() or ".txt"
    if suffix not in forms:
        raise rf.RiskFactorsError(f"A {subject} is not written as {suffix}. Name a {listing(forms, last='or')} file.")
    return forms[suffix]


def _put_text(arguments: Namespace, blocks: list[Block]) -> None:
    from riskfactors.document.text import to_console, to_text

    as_text = to_console if arguments.output is None else to_text
    _put(arguments.output, as_text(_worded(arguments, blocks)) + "\n", for_programs=False)


def _tidy(table: Any, form: str) -> str:
    from riskfactors.document.csv_files import to_csv, to_records

    if form == "csv":
        return to_csv(table)
    return json.dumps(table.attrs | {"effects": to_records(table)}, indent=2) + "\n"


def _put(output: str | None, result: str, for_programs: bool) -> None:
    if output is None:
        show(result, for_programs)
    else:
        write_whole(output, result.encode())


def predict(arguments: Namespace) -> None:
    from riskfactors.document.csv_files import to_csv
    from riskfactors.model.prediction import caveat

    _refuse_overwriting(arguments.data, {"the model": arguments.model}, {"--output": arguments.output})
    chosen = options.chosen(arguments, PREDICTION)
    model = rf.load(arguments.model)
    data = _new_rows(arguments, model)
    result = to_csv(_predictions(model, data, chosen).rename_axis("row").reset_index().assign(row=lambda t: t.row + 1))
    caveats = [said] if (said := caveat(model)) and "prevalence" not in chosen else []
    _tell_notes(arguments, [*data.attrs.get("notes", ()), *model.notes, *caveats])
    _put(arguments.output, result, for_programs=True)


def _new_rows(arguments: Namespace, model: Fit) -> Any:
    """The columns that a model reads, without its own codes for missing or those of the command."""
    from riskfactors.data.missing_codes import by_column, codes_of
    from riskfactors.data.names import by_matching_column, match_column
    from riskfactors.formula.check_boxes import stored_name
    from riskfactors.model.plan_keys import uses
    from riskfactors.study.spelling import wanted_for

    derived, remembered = model.options.derive or {}, by_column(model.options.missing)
    names = [name for name in model.encoding.column_levels if match_column(name, derived) is None]
    inputs = [*derived, *(name for use in uses({"derive": derived}) for name in use.names)]
    stored = list(map(stored_name, names))
    codes = by_column(options.chosen(arguments, [MISSING]).get("missing"))
    remembered, codes = (by_matching_column(each, stored) for each in (remembered, codes))
    for name in stored:
        if own := codes_of(name, remembered, model.options.design_columns):
            codes[name] = [*own, *codes.get(name, ())]
    source = _opened(arguments, wanted_for([*names, *inputs]), codes)
    blanked = [name for name in (*source.names, *names) if name in source.blanks or name not in stored]
    return source.frame.assign(**{name: source.series(name) for name in blanked})


def _predictions(model: Fit, data: Any, chosen: dict[str, Any]) -> Any:
    data, prevalence = data.reset_index(drop=True), chosen.get("prevalence")
    found: Any = (
        model.predict_interval(data, prevalence, chosen["alpha"])
        if "alpha" in chosen
        else model.predict(data, prevalence)
    )
    if model.model.chances:
        table = found.add_prefix("chance_")
    else:
        table = (
            found.to_frame("prediction") if found.ndim == 1 else found.rename(columns={found.columns[0]: "prediction"})
        )
    if "threshold" in chosen or model.model.chances:
        table["class"] = model.classify(data, chosen.get("threshold", 0.5), prevalence).convert_dtypes()
    return table


def columns(arguments: Namespace) -> None:
    from riskfactors.document.text import to_console
    from riskfactors.present.layouts.columns import columns_blocks

    missing = options.chosen(arguments, [MISSING]).get("missing")
    blocks = columns_blocks(_opened(arguments, lambda name: True, missing))
    show(to_console(_worded(arguments, blocks)) + "\n")


def datasets(arguments: Namespace) -> None:
    from riskfactors.data import bundled
    from riskfactors.document.text import to_console
    from riskfactors.present.layouts.codebooks import codebook_blocks, datasets_table

    if arguments.name is None:
        show(to_console([datasets_table(map(bundled.codebook, bundled.names()))]) + "\n")
        show("'riskfactors datasets NAME' shows a dataset's columns and whom to credit.\n")
    else:
        show(to_console(codebook_blocks(bundled.codebook(arguments.name))) + "\n")


def cluster(arguments: Namespace) -> AbstractContextManager[None]:
    """The Dask cluster that the command runs on, if one is named."""
    if getattr(arguments, "scheduler", None) is None:
        return nullcontext()
    from riskfactors.data.readers.pieces import as_pieces
    from riskfactors.design.partitions.tasks import scheduler

    if as_pieces(_plan(arguments).data) is None:
        raise rf.RiskFactorsError("--scheduler is for a folder or pattern of files. One file is fitted in memory.")
    return scheduler(arguments.scheduler)


def _opened(arguments: Namespace, wanted: Callable[[str], bool], missing: Missing | None) -> Source:
    from riskfactors.data.request import Request
    from riskfactors.formula.expressions import Scope
    from riskfactors.study.plan import open_source

    request = Request(**options.chosen(arguments, READING), missing=missing, wanted=wanted)
    return open_source(arguments.data, Scope(), request)


@contextmanager
def _planned(arguments: Namespace, takes_formula: bool = False) -> Iterator[AnalysisPlan]:
    """The command's plan. An error in the block names the study file's line, where it has one."""
    from riskfactors.reporting.study_lines import locating

    plan = _plan(arguments, takes_formula)
    if plan.outcome is not None and getattr(arguments, "save", None) is not None:
        raise rf.RiskFactorsError("--save needs one model, and each exposure has its own here. Give a formula.")
    if plan.file_text is None:
        yield plan
        return
    with locating(os.path.basename(arguments.data), plan.file_text, options.chosen(arguments, _PLANNED)):
        yield plan


def _plan(arguments: Namespace, takes_formula: bool = False) -> AnalysisPlan:
    """The analysis on the command line, or in a study file whose keys the options override."""
    from riskfactors.data.missing_codes import by_column
    from riskfactors.model.analysis_plan import AnalysisPlan

    outcome, in_file = options.chosen(arguments, [OUTCOME]).get("outcome"), runs_study_file(arguments)
    ways = sum((in_file, arguments.formula is not None, outcome is not None))
    if ways != 1 and not (in_file and takes_formula):
        raise rf.RiskFactorsError('Give DATA and a "formula" in quotes, or else a study file (.toml) alone.')
    if in_file:
        from riskfactors.reporting.study_file import read_study

        plan = read_study(arguments.data)
    else:
        plan = AnalysisPlan(arguments.data, {} if outcome else {"": arguments.formula}, outcome=outcome)
    declared, shown = dict(plan.arguments), dict(plan.report)
    if "missing" in declared:
        declared["missing"] = by_column(declared["missing"])
    flags = options.chosen(arguments, (*READING, *FIT, *DECLARED))
    if "labels" in shown:
        shown["labels"] = {name: text for name, text in shown["labels"].items() if name not in flags.get("labels", ())}
    return replace(
        plan,
        arguments=_overridden(declared, flags),
        report=_overridden(shown, options.chosen(arguments, [each for each in REPORT if each is not LABELS])),
    )


def _overridden(keys: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """A dict is overridden name by name."""
    both = [name for name, value in flags.items() if isinstance(value, dict) and isinstance(keys.get(name), dict)]
    joined = {name: keys[name] | flags[name] for name in both}
    return {**keys, **flags, **joined}


def _json(model: Fit, shown: dict[str, Any]) -> str:
    from riskfactors.document.csv_files import to_records
    from riskfactors.model.fit_notes import profiled_variables

    result = {
        "formula": model.formula,
        "outcome": model.outcome.definition,
        "method": model.method,
        "nobs": int(model.nobs) if model.nobs % 1 == 0 else float(model.nobs),
        "interval": shown.get("interval", model.inference.default_interval),
        "profiled_as_sparse": [] if "interval" in shown else profiled_variables(model),
        "alpha": shown.get("alpha", 0.05),
        "effects": to_records(model.effects(**shown)),
        "notes": [str(note) for note in model.notes],
    }
    return json.dumps(result, indent=2, allow_nan=False) + "\n"


def _tell_notes(arguments: Namespace, notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"Note: {wording_for(arguments)(note)}")


def _worded(arguments: Namespace, blocks: Iterable[Block]) -> list[Block]:
    """Blocks whose notes spell options as the command does."""
    from riskfactors.document.blocks import Bullets

    wording = wording_for(arguments)
    return [
        replace(block, items=tuple(map(wording, block.items))) if isinstance(block, Bullets) else block
        for block in blocks
    ]


def _refuse_overwriting(data: str, inputs: dict[str, str], outputs: dict[str, str | None]) -> None:
    """Before any work, refuse an output that would change the data, another input or another output."""
    from riskfactors.data.protection import Origin, same_file

    taken = {role: path for role, path in inputs.items() if os.path.isfile(os.path.expanduser(path))}
    for option, path in outputs.items():
        if path is None:
            continue
        Origin.named(data).protect_from(path)
        for role, other in taken.items():
            if same_file(path, other):
                raise rf.RiskFactorsError(f"{option} '{path}' would overwrite {role}. Give another file's name.")
        taken[f"the file of {option}"] = path
