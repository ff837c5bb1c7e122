"""The `riskfactors` command: parse, call, print. Nothing heavy is imported until a command runs."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from riskfactors.cli import spelling, streams
from riskfactors.cli.options import attach_negatives
from riskfactors.cli.parsing import build_parser
from riskfactors.messages.calls import controlled
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import excerpt


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 0, or 2 after a mistake that the user can put right."""
    streams.tolerate_any_encoding()
    try:
        status = _run(argv)
        streams.show("")  # flushes the help, so that a closed pipe is met here
        return status
    except RiskFactorsError as error:
        streams.tell(f"riskfactors: error: {error}")
        return 2
    except MemoryError as error:
        error.__traceback__ = None  # its frames hold the memory
        cause = f" ({excerpt(str(error))})" if str(error) else ""
        streams.tell(
            f"riskfactors: error: There is not enough memory{cause}. Use fewer rows, columns or terms, "
            "split the data into a folder of files, or use a machine that has more."
        )
        return 2
    except OSError as error:
        streams.tell(f"riskfactors: error: {excerpt(str(error), 400)}. Check the file and its folder.")
        return 2
    except KeyboardInterrupt:
        return 130
    except streams.OutputError as error:
        # Python flushes once more on leaving, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error.__cause__, BrokenPipeError):  # the reader, such as `head`, has had enough
            return 0
        streams.tell(f"riskfactors: error: Cannot write the output: {error}. Check the place that it is sent to.")
        return 2


def run() -> int:
    """`main` as a whole process, in which searching the imported libraries for garbage would only waste time."""
    gc.set_threshold(200_000)
    try:
        return main()
    finally:
        gc.freeze()


def _run(argv: Sequence[str] | None) -> int:
    try:
        arguments = build_parser().parse_args(attach_negatives(sys.argv[1:] if argv is None else argv))
    except SystemExit as leaving:  # --help and --version
        return int(leaving.code or 0)
    try:
        _command(arguments)
    except RiskFactorsError as error:
        streams.tell(f"riskfactors: error: {error.worded(spelling.wording_for(arguments))}")
        return 2
    return 0


@controlled
def _command(arguments: Namespace) -> None:
    if arguments.command == "power":  # it has no data, so it need not wait for what reads them
        from riskfactors.cli import power

        power.run(arguments)
        return
    from riskfactors.cli import commands, plans

    with plans.cluster(arguments):
        if arguments.command == "sample-controls":
            from riskfactors.cli import sampling

            sampling.run(arguments)
        else:
            getattr(commands, arguments.command)(arguments)
