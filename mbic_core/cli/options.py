"""Options and value types that several commands share."""

import argparse


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, got {text!r}")
    return int(text)


def add_run_options(parser: argparse.ArgumentParser, *, out_required: bool = True) -> None:
    parser.add_argument(
        "--out", metavar="PREFIX", required=out_required, help="start of the output files' names"
    )
    parser.add_argument(
        "--threads", type=positive_integer, metavar="N", help="default: the available cores"
    )
