"""What all commands share: settings as flags, logging, and turning errors into messages and exit statuses."""

import argparse
import io
import logging
import os
import sys
from importlib import import_module
from typing import get_args

from docsluice.cli import COMMANDS, FAILED, INTERRUPTED, USAGE
from docsluice.schemas import settings
from docsluice.schemas.codec import Undecodable
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable, UsageError

READING = ("jobs", "chunk_size", "ocr", "dumps", "hidden", "legibility")


def build_parser(name: str) -> argparse.ArgumentParser:
    command = import_module(f"docsluice.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"docsluice {name}",
        description=COMMANDS[name] + ".",
        epilog="Every setting but a secret is also a flag: see docs/settings.md.",
        allow_abbrev=False,
    )
    command.configure(parser)
    group, defaults = parser.add_argument_group("settings"), Settings()
    for setting, annotation in Settings.__annotations__.items():
        if setting.endswith(("_password", "_token", "_api_key", "webhook_url")):
            continue  # other users can read a command line
        text, default = get_args(annotation)[1].description, getattr(defaults, setting)
        shown = f"{text} (default: {default})" if default else text
        group.add_argument(
            f"--{setting.replace('_', '-')}",
            default=argparse.SUPPRESS,
            metavar="DIR" if setting == "data" else None,
            help=shown.replace("%", "%%") if setting in command.SETTINGS else argparse.SUPPRESS,
        )
    parser.set_defaults(run=command.run)
    return parser


def run_command(name: str, words: list[str]) -> int:
    args = build_parser(name).parse_intermixed_args(words)
    _set_up_output()
    try:
        given = {key: value for key, value in vars(args).items() if key in Settings.__struct_fields__}
        status: int = args.run(args, settings.load(given))
        sys.stdout.flush()
    except BrokenPipeError:  # as in `docsluice export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (SetupError, Unavailable, Undecodable, OSError) as error:
        print(f"docsluice: {error}", file=sys.stderr)
        return USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        print("docsluice: interrupted; what was finished is kept", file=sys.stderr)
        return INTERRUPTED
    return status


def _set_up_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)
    logging.getLogger("docsluice").setLevel(logging.INFO)
    # The OpenSearch client logs request bodies when one fails; we report what matters of both clients' errors.
    for noisy in ("opensearch", "aiokafka"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
