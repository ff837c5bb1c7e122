"""One function a command."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import riskfactors as rf
from riskfactors.cli import options
from riskfactors.cli.spelling import wording_for
from riskfactors.cli.streams import show, tell
from riskfactors.options.table import DESIGN, EFFECTS, FIT, MISSING, MODEL, PREDICTION, READING, REPORT, SCREEN
from riskfactors.output import write_whole

if TYPE_CHECKING:
    from riskfactors.data.missing_codes import Missing
    from riskfactors.document.blocks import Block
    from riskfactors.model.analysis_plan import AnalysisPlan
    from riskfactors.model.fit import Fit
    from riskfactors.study.plan import Source


def fit(arguments: Namespace) -> None:
    from riskfactors.document.csv_files import to_csv
    from riskfactors.document.text import to_console
    from riskfactors.present.layouts.fits import fit_blocks

    plan = _plan(arguments)
    _refuse_overwriting(plan.data, {"the study file": arguments.data}, {"--save": arguments.save})
    shown = {option.name: plan.report[option.name] for option in EFFECTS if option.name in plan.report}
    *_, model = plan.fit().values()
    if arguments.format == "text":
        result = to_console(_worded(arguments, fit_blocks(model, labels=plan.report.get("labels"), **shown))) + "\n"
    else:
        result = to_csv(model.effects(**shown)) if arguments.format == "csv" else _json(model, shown)
        _tell_notes(arguments, model.notes)
    if arguments.save is not None:
        model.save(arguments.save)
    show(result, for_programs=arguments.format != "text")


def report(arguments: Namespace) -> None:
    from riskfactors.document.formats import require_format

    plan = _plan(arguments)
    outputs = {"--output": arguments.output, "--save": arguments.save}
    _refuse_overwriting(plan.data, {"the study file": arguments.data}, outputs)
    require_format(arguments.output)  # a wrong suffix should not cost a fit
    fits = plan.fit()
    *_, model = fits.values()
    rf.report(fits if len(fits) > 1 else model, arguments.output, **plan.report)
    if arguments.save is not None:
        model.save(arguments.save)
    _tell_notes(arguments, model.notes)
    tell(f"Wrote {arguments.output}")


def screen(arguments: Namespace) -> None:
    from riskfactors.analysis.screening.findings import tidy_screen
    from riskfactors.analysis.screening.screen import run_screen
    from riskfactors.document.csv_files import to_csv, to_records
    from riskfactors.document.text import to_console, to_text
    from riskfactors.formula.expressions import Scope
    from riskfactors.present.layouts.screens import screen_blocks

    _refuse_overwriting(arguments.data, {}, {"--output": arguments.output})
    chosen = options.chosen(arguments, SCREEN)
    if "exposures" not in chosen:
        raise rf.RiskFactorsError("Say which columns to screen, such as --exposures 'snp_*' or --exposures ham,eggs.")
    suffix = os.path.splitext(arguments.output or "")[1].lower()
    form = arguments.format or {".csv": "csv", ".json": "json", ".txt": "text", "": "text"}.get(suffix)
    if form is None:
        raise rf.RiskFactorsError(
            f"A screen is not written as {suffix}. Name a .csv, .json or .txt file, or give --format."
        )
    given = options.chosen(arguments, (*READING, *DESIGN, *MODEL))
    alpha = chosen.get("alpha", 0.05)
    found = run_screen(arguments.formula, arguments.data, chosen["exposures"], given, alpha, Scope())
    if form == "text":
        lay_out = to_console if arguments.output is None else to_text
        result = lay_out(_worded(arguments, screen_blocks(found))) + "\n"
    else:
        table = tidy_screen(found)
        result = (
            to_csv(table)
            if form == "csv"
            else json.dumps(table.attrs | {"effects": to_records(table)}, indent=2) + "\n"
        )
        _tell_notes(arguments, found.notes)
    if arguments.output is None:
        show(result, for_programs=form != "text")
    else:
        write_whole(arguments.output, result.encode())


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
    if arguments.output is None:
        show(result, for_programs=True)
    else:
        write_whole(arguments.output, result.encode())


def _new_rows(arguments: Namespace, model: Fit) -> Any:
    """The columns that a model reads, without its own codes for missing or those of the command."""
    from riskfactors.data.missing_codes import by_column, codes_of
    from riskfactors.data.names import by_matching_column
    from riskfactors.formula.check_boxes import stored_name
    from riskfactors.study.spelling import wanted_for

    names, remembered = model.encoding.column_levels, by_column(model.options.missing)
    stored = list(map(stored_name, names))
    codes = by_column(options.chosen(arguments, [MISSING]).get("missing"))
    remembered, codes = (by_matching_column(each, stored) for each in (remembered, codes))
    for name in stored:
        if own := codes_of(name, remembered, model.options.design_columns):
            codes[name] = [*own, *codes.get(name, ())]
    source = _opened(arguments, wanted_for(names), codes)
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


def _plan(arguments: Namespace) -> AnalysisPlan:
    """The analysis on the command line, or in a study file whose keys the options override."""
    from riskfactors.data.missing_codes import by_column
    from riskfactors.model.analysis_plan import AnalysisPlan

    if arguments.data.lower().endswith(".toml") != (arguments.formula is None):
        raise rf.RiskFactorsError('Give DATA and a "formula" in quotes, or else a study file (.toml) alone.')
    if arguments.formula is None:
        from riskfactors.reporting.study_file import read_study

        plan = read_study(arguments.data)
    else:
        plan = AnalysisPlan(arguments.data, {"": arguments.formula})
    declared = {**plan.arguments, "missing": by_column(plan.arguments.get("missing"))}
    return replace(
        plan,
        arguments=_overridden(declared, options.chosen(arguments, (*READING, *FIT))),
        report=_overridden(plan.report, options.chosen(arguments, REPORT)),
    )


def _overridden(keys: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """A dict is overridden name by name."""
    joined = {name: keys[name] | value for name, value in flags.items() if name in keys and isinstance(value, dict)}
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
