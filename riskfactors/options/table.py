"""The table of options. An entry gives an option its check in Python, its flag and help, and its study-file key.

Each is named after its argument in Python. A test holds the public signatures to this table.
"""

from dataclasses import dataclass, replace
from typing import Any

from riskfactors.messages.errors import require_choice
from riskfactors.options import kinds, plan_kinds, sampling_kinds
from riskfactors.options.designs import DESIGNS
from riskfactors.options.kinds import Kind

# Each family's kind of outcome, and its links with the default first.
FAMILIES = {
    "binomial": ("binary", ("logit", "log", "identity", "probit", "cloglog")),
    "gaussian": ("continuous", ("identity",)),
    "poisson": ("count", ("log",)),
    "negative_binomial": ("count", ("log",)),
    "multinomial": ("nominal", ("logit",)),
    "ordinal": ("ordinal", ("logit",)),
}
SOLVERS = ("newton", "gd", "sgd", "cg", "bfgs", "lbfgs")


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    kind: Kind
    form: str
    """What follows the flag, as the help shows it. A switch has none."""
    help: str
    choices: tuple[str, ...] = ()
    other_flag: str = ""
    """The flag, where it is not the name."""
    denial: str = ""
    """The help of a `--no-` flag, which gives False, if the option has one."""

    @property
    def flag(self) -> str:
        return self.other_flag or "--" + self.name.replace("_", "-")

    @property
    def denying_flag(self) -> str:
        return "--no-" + self.flag.removeprefix("--")

    def checked(self, value: Any) -> Any:
        """A value from Python in its standard form, or else a refusal."""
        if self.choices:
            require_choice(self.name, value, self.choices)
        return self.kind.checked(self.name, value)


READING = (
    Entry("sheet", kinds.VALUE, "NAME", "a workbook's sheet, by name or by position from 1"),
    Entry("header", kinds.WHOLE_NUMBER, "ROW", "the row of a text file or sheet that holds the names, from 1"),
    Entry("encoding", kinds.TEXT, "NAME", "a text file's encoding, if it is not UTF-8, UTF-16 or Windows-1252"),
)
"""How a file is read: arguments of `rf.read` and `rf.Study`, and fields of a Request."""

MISSING = Entry(
    "missing",
    kinds.CODES,
    "[COLUMN=]A,B",
    "the study's own codes for missing, in one column or in all but sets, clusters and weights; "
    "COLUMN= with no code says that its values are all real; repeatable",
)
DESIGN = (
    Entry(
        "case", kinds.VALUE, "VALUE", "the outcome value that means a case; not needed for 0/1, yes/no or case/control"
    ),
    Entry(
        "reference",
        kinds.LEVEL_BY_VARIABLE,
        "COLUMN=LEVEL",
        "the level that the others are compared with; repeat for more columns",
    ),
    Entry(
        "levels", kinds.LEVELS_BY_VARIABLE, "COLUMN=A,B,C", "a column's levels in order, reference first; repeatable"
    ),
    MISSING,
    Entry(
        "strata", kinds.COLUMNS, "COLUMN[,COLUMN]", "the matched sets, for conditional logistic or Poisson regression"
    ),
    Entry("freq_weights", kinds.COLUMN, "COLUMN", "the number of people that each row stands for"),
    Entry(
        "set_counts",
        kinds.COLUMN_OR_FALSE,
        "COLUMN",
        "the number of matched sets that are like this one, as in a table of pair types",
        denial="the frequency weights count people within a stratum, although they are the same throughout each",
    ),
    Entry("sampling_weights", kinds.COLUMN, "COLUMN", "inverse sampling probabilities; brings robust standard errors"),
    Entry("cluster", kinds.COLUMNS, "COLUMN[,COLUMN]", "groups of correlated rows, for robust standard errors"),
)
"""What is true of the data, whatever the model: arguments of `rf.Study` and `rf.fit`, and fields of a Plan."""

LABELS = Entry(
    "labels", plan_kinds.LABELS, "COLUMN=TEXT", "the text to show for a variable; repeatable", other_flag="--label"
)
DECLARED = (
    Entry("design", kinds.TEXT, "NAME", ", ".join(DESIGNS), choices=tuple(DESIGNS)),
    Entry("matched_on", kinds.COLUMNS, "A,B", "the matching variables; without strata, this is frequency matching"),
    Entry("id", kinds.COLUMN, "COLUMN", "the person, where one has several rows"),
    Entry(
        "imputed", kinds.COLUMN, "COLUMN", "numbers the stacked copies that another program imputed; 0 is the original"
    ),
    Entry("sampling_strata", kinds.COLUMN, "COLUMN", "a survey's strata, in which its clusters are nested"),
    Entry("min_count", kinds.WHOLE_NUMBER, "N", "disclosure control: hide counts from 1 to N - 1 in all output"),
    Entry("round_to", kinds.WHOLE_NUMBER, "N", "with --min-count, round the other counts to this (default 5)"),
    LABELS,
    Entry(
        "derive",
        plan_kinds.DERIVATIONS,
        "NAME=EXPRESSION",
        "a new column, or a recoding: 'group={from=\"race\", White=[1], Other=[2,3]}'; repeatable",
    ),
    Entry("exclude", kinds.CONDITIONS, "REASON=CONDITION", "leave out these rows, and count them; repeatable"),
)
"""Arguments of `rf.Study` alone, and fields of a Plan."""

MODEL = (
    Entry(
        "offset",
        kinds.EXPRESSION,
        "EXPRESSION",
        "a term whose coefficient is fixed at 1; for person-time, 'log(years)'",
    ),
    Entry("robust", kinds.SWITCH, "", "robust (sandwich) standard errors", denial="the model's own standard errors"),
    Entry(
        "family",
        kinds.TEXT,
        "NAME",
        "binomial (the default), gaussian, poisson, negative_binomial, multinomial or ordinal",
        choices=tuple(FAMILIES),
    ),
    Entry("link", kinds.TEXT, "NAME", "for the binomial family: logit (the default), log, identity, probit or cloglog"),
    Entry(
        "method",
        kinds.TEXT,
        "auto|ml|firth|exact",
        "auto, the default, is maximum likelihood where it exists, else Firth's method; exact is for small studies",
        choices=("auto", "ml", "firth", "exact"),
    ),
)
"""Arguments of `rf.fit` and `rf.screen`, and fields of Options."""

SOLVING = (
    Entry("solver", kinds.TEXT, "NAME", "newton (the default), gd, sgd, cg, bfgs or lbfgs", choices=SOLVERS),
    Entry("l1", kinds.STRENGTH, "STRENGTH", "the lasso penalty, on glmnet's scale"),
    Entry("l2", kinds.STRENGTH, "STRENGTH", "the ridge penalty, on glmnet's scale"),
    Entry("unpenalized", kinds.TERMS, "A,B", "the terms that the penalty spares"),
)
"""Arguments of `rf.fit` that a screen lacks, and fields of Options."""

IMPUTING = (
    Entry("impute", kinds.COPIES, "COPIES", "impute the model's missing values so many times, such as 20, and pool"),
    Entry("auxiliary", kinds.COLUMN_LIST, "A,B", "columns outside the model that help to predict the missing values"),
    Entry("seed", kinds.SEED, "NUMBER", "the seed of the imputation (default 0)"),
)
"""More that a screen lacks."""

FIT = (*DESIGN, *MODEL, *SOLVING, *IMPUTING)

_ALPHA = Entry("alpha", kinds.NUMBER, "ALPHA", "1 minus the confidence level (default 0.05)")
EFFECTS = (
    Entry(
        "per",
        kinds.table_of(plan_kinds.STEP),
        "COLUMN=UNITS",
        "give a numeric variable's effect per so many units, or per sd, iqr or doubling; repeatable",
    ),
    _ALPHA,
    Entry(
        "interval",
        kinds.TEXT,
        "wald|profile|mid-p",
        "the kind of interval (default wald; profile if sparse, or for Firth's method); mid-p is for an exact fit",
    ),
)
"""Arguments of `fit.effects` and `rf.report`."""

WORDING = (
    Entry("title", kinds.TEXT, "TEXT", "the report's title"),
    LABELS,
    Entry(
        "exposures", plan_kinds.VARIABLES, "A,B", "the variables of interest, for the summary and their own sections"
    ),
    Entry(
        "sections",
        kinds.NAMES,
        "A,B",
        "write only these sections; 'usual' is the default set, so 'usual,prediction' adds one to it",
    ),
    Entry("p_values", kinds.SWITCH, "", "add p-values to Table 1"),
)
"""Arguments of `rf.report`."""

SCORES = Entry("scores", plan_kinds.SCORES, "median|A,B,C", "the levels' scores in a test of trend")
PAPER = (
    Entry("table1", plan_kinds.VARIABLES, "A,B", "the variables of Table 1, in the model or not"),
    Entry(
        "adjust",
        kinds.table_of(kinds.TEXT),
        "MODEL=TERMS",
        "a model of Table 2, into which each exposure goes alone: 'Model 1=age + sex'; repeatable",
    ),
    SCORES,
    Entry("subgroups", plan_kinds.VARIABLES, "A,B", "give each exposure's effect within the groups of these"),
    Entry("subtypes", kinds.COLUMN, "COLUMN", "give each exposure's effect for each of these classes of cases"),
    Entry("centres", kinds.COLUMN, "COLUMN", "give each exposure's effect in each of these, and pool them"),
    Entry(
        "sensitivity",
        plan_kinds.CHANGES,
        "NAME={KEY=VALUE}",
        "a sensitivity analysis: 'Long lag={exclude = \"lag < 2\"}'; repeatable",
    ),
    Entry("figures", kinds.TEXT, "pdf|svg|tiff", "also write each figure as a file of its own, beside the report"),
)
"""Arguments of `rf.report` that say what the authors planned."""

REPORT = (*EFFECTS, *WORDING, *PAPER)
OUTCOME = Entry("outcome", kinds.TEXT, "COLUMN", "with --adjust and --exposures, the outcome, in place of FORMULA")

TABULATION = (replace(SCORES, form="A,B,C"), _ALPHA)
UNTABULATED = ("sampling_weights", "cluster")
"""The classical limits allow for neither."""

DISCLOSURE = tuple(entry for entry in DECLARED if entry.name in ("min_count", "round_to"))
DRAFT = (
    replace(OUTCOME, help="the column that tells cases from the rest"),
    Entry("exposures", plan_kinds.VARIABLES, "A,B", "the variables of interest"),
    *DESIGN,
    *(entry for entry in DECLARED if entry.name in ("design", "matched_on", "id")),
    *DISCLOSURE,
)
"""What a study file is drafted from."""

SCREEN = (
    Entry("exposures", kinds.NAMES, "A,B", "the columns to screen: names, or patterns in quotes such as 'snp_*'"),
    _ALPHA,
)
PREDICTION = (
    Entry("prevalence", kinds.NUMBER, "FRACTION", "for a case-control sample, the outcome's prevalence, such as 0.01"),
    Entry("alpha", kinds.NUMBER, "ALPHA", "add confidence limits: 0.05 for 95%%"),
    Entry("threshold", kinds.NUMBER, "RISK", "add each row's class: a case at this risk or more"),
)

SAMPLING = (
    Entry("exit", kinds.COLUMN, "COLUMN", "the time or date at which follow-up ends"),
    Entry("event", kinds.COLUMN, "COLUMN", "whether it ends in the event"),
    Entry("entry", kinds.COLUMN, "COLUMN", "the time or date at which it starts, if not the same for all"),
    Entry("match", sampling_kinds.CALIPERS, "A,B=CALIPER", "match exactly, or within a caliper (for dates, in days)"),
    Entry("controls", sampling_kinds.CONTROLS, "N", "the number of controls for each case (default 4)"),
    Entry("seed", kinds.SEED, "NUMBER", "the seed of the draw (default 0)"),
)
"""Arguments of `rf.sample_controls`."""
COHORT = tuple(entry for entry in (*DESIGN, *DECLARED) if entry.name in ("case", "missing", "id", "derive", "exclude"))
"""What its command may declare of the cohort."""

BY_NAME = {
    entry.name: entry for entry in (*SAMPLING, *PREDICTION, *SCREEN, *READING, *DECLARED, *FIT, *REPORT, OUTCOME)
}
