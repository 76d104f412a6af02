import argparse
import logging
import os

from docsluice.schemas.settings import Settings
from docsluice.streams.lifetime import listen_for_stop
from docsluice.streams.topics import Role

SETTINGS = ("kafka", "opensearch", "name", "allow", "data", "jobs", "metrics_port", "ocr")


def configure(parser: argparse.ArgumentParser) -> None:
    roles = [role.value for role in Role]
    parser.add_argument("--role", nargs="+", action="extend", choices=roles, help="what to run (default: all)")


def run(args: argparse.Namespace, settings: Settings) -> int:
    listen_for_stop()  # before Faust, which takes seconds to load
    from docsluice.streams import worker

    for noisy in ("mode.timers", "faust.transport.producer"):  # they warn whenever the worker is busy
        logging.getLogger(noisy).setLevel(logging.ERROR)
    worker.run(settings, [Role(role) for role in args.role or Role])
    os._exit(0)  # everything is committed; Faust's threads would keep the process alive
