"""evtcefr serve"""

import logging
import re
import webbrowser
from threading import Thread
from typing import Annotated, Any

from typer import Option

from evtcefr import terminal
from evtcefr.cli import options
from evtcefr.errors import UserError

log = logging.getLogger(__name__)


def serve(
    evt: Annotated[
        str | None, Option(metavar="M", help="The EVT model: a ready one, a folder, a URI or a Hub id.")
    ] = None,
    cefr: Annotated[
        str | None,
        Option(
            metavar="M", help="The CEFR model. If neither is named: the ready evt, cefr and cefr-reading."
        ),
    ] = None,
    also: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]M",
            help="A further model, such as your own codebook's, at /v1/NAME. It loads when it is first used. "
            "Can be repeated.",
        ),
    ] = None,
    host: Annotated[str, Option(help="The address to listen on; 0.0.0.0 means all.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, metavar="PORT", help="The port to listen on.")] = 8000,
    precision: options.Precision = "auto",
    changes: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="A setting for all models, as in max_replicas=4, or for one, as in cefr.min_replicas=0. "
            "Also model, cpus, gpus, max_queued, batch_tokens, target_load, upscale_delay_s, "
            "downscale_delay_s, and ingress.replicas.",
        ),
    ] = None,
    open_to_all: Annotated[bool, Option("--open", help="Answer other hosts although no key is set.")] = False,
    cors_origins: Annotated[
        list[str] | None,
        Option("--cors-origin", metavar="ORIGIN", help="A web site whose pages may call this server."),
    ] = None,
    metrics_port: Annotated[
        int | None, Option(min=1, max=65535, metavar="PORT", help="For Prometheus. Default: any free port.")
    ] = None,
    browser: Annotated[
        bool, Option("--browser", help="Open the page in your browser once it is ready.")
    ] = False,
    verbose: options.Verbose = False,
) -> None:
    """Serve the models over HTTP, with a web page for files and texts, until Ctrl-C.

    To require a key, put it in the environment variable EVTCEFR_API_KEY.
    """
    from evtcefr.serving.access import KEY_VARIABLE, is_loopback, key_digest_from_environment
    from evtcefr.serving.settings import ServeSettings

    args = _args({"evt": evt, "cefr": cefr}, also or [], changes or [], precision)
    settings = ServeSettings.from_args({**args, "open": open_to_all, "cors_origins": cors_origins or []})
    keyed = key_digest_from_environment() is not None
    if not (keyed or open_to_all or host == "localhost" or is_loopback(host)):
        log.warning("Other hosts will be refused. Set a key in %s, or add --open.", KEY_VARIABLE)

    from evtcefr.serving.foreground import running, watch

    with running(settings, host=host, port=port, metrics_port=metrics_port, verbose=verbose) as server:
        for name, info in server.models.items():
            terminal.say(f"POST {server.url}/v1/{name}  {info.name}, fingerprint {info.fingerprint}")
            if info.notice:
                terminal.say(f"  {info.notice}")
        terminal.say(f"Metrics: {server.metrics_url}\nLogs: {server.logs}")
        who = (
            "whoever has the key"
            if keyed
            else "all who can reach it"
            if open_to_all
            else "this machine alone"
        )
        terminal.say(f"Ready for {who}. The page is at {server.url}; Ctrl-C stops the server.")
        if browser:
            Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        watch()


def _args(
    named: dict[str, str | None], also: list[str], changes: list[str], precision: str
) -> dict[str, dict[str, Any]]:
    """The models and the ingress, as jobs/serve.yaml gives them."""
    from evtcefr.model_store.ready import latest
    from evtcefr.serving.settings import INGRESS

    given = _settings_in(changes)
    sources = {name: source for name, source in named.items() if source}
    sources |= {_checked(name): value for (name, key), value in given.items() if name and key == "model"}
    further = list(map(_named, also))
    rarely_used = {}
    if not sources:
        sources = {name: latest(name) for name in named}
        rarely_used["cefr-reading"] = latest("cefr-reading")
    for name, source in further:
        if name in sources or dict(further)[name] != source:
            raise UserError(
                f"Two models are called {name}. Give one another name, with --also NAME={source}."
            )
        rarely_used[name] = source

    for_all = {"precision": precision} | {key: value for (name, key), value in given.items() if not name}
    args: dict[str, dict[str, Any]] = {name: {"model": source} | for_all for name, source in sources.items()}
    args |= {name: {"model": source, "min_replicas": 0, **for_all} for name, source in rarely_used.items()}
    args[INGRESS] = {}
    for (name, key), value in given.items():
        if name in args:
            args[name][key] = value
        elif name:
            raise UserError(
                f"Cannot read --set {name}.{key}={value}. Write KEY=VALUE, or NAME.KEY=VALUE for one of "
                f"{', '.join(args)}."
            )
    return args


def _settings_in(changes: list[str]) -> dict[tuple[str, str], str]:
    """By a model's name, which is "" for all of them, and the key."""
    given: dict[tuple[str, str], str] = {}
    for change in changes:
        path, equals, value = change.partition("=")
        name, _, key = path.strip().rpartition(".")
        if not equals:
            raise UserError(f"Cannot read --set {change}. Write KEY=VALUE, or NAME.KEY=VALUE for one model.")
        if given.setdefault((name, key), value) != value:
            raise UserError(f"--set gives {path} two values. Give it once.")
    return given


def _named(model: str) -> tuple[str, str]:
    """Without a name, a model is called after its folder: runs/My_Goals/model is my-goals."""
    if found := re.fullmatch(r"([\w -]+)=(.+)", model):
        return _checked(found[1]), found[2]
    path = re.sub(r"([/\\]model)?[/\\]*$", "", model.partition("?")[0])
    folder = re.split(r"[/\\]", path)[-1]
    return _checked(re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")), model


def _checked(name: str) -> str:
    from evtcefr.serving.settings import NAME_RULE, is_model_name

    if not is_model_name(name):
        raise UserError(f'A model cannot be called "{name}". {NAME_RULE} Name it as in --also goals=MODEL.')
    return name
