"""evtcefr serve"""

import logging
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
        Option(metavar="M", help="The CEFR model. If neither is named, the ready evt and cefr are served."),
    ] = None,
    host: Annotated[str, Option(help="The address to listen on; 0.0.0.0 means all.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, metavar="PORT", help="The port to listen on.")] = 8000,
    precision: options.Precision = "auto",
    changes: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="A setting for both models, as in max_replicas=4, or for one, as in cefr.min_replicas=0. "
            "Also cpus, gpus, max_queued, batch_tokens, target_load, upscale_delay_s, downscale_delay_s.",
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
    from evtcefr.model_store.ready import latest
    from evtcefr.serving.access import KEY_VARIABLE, is_loopback, key_digest_from_environment
    from evtcefr.serving.settings import ServeSettings

    named = {"evt": evt, "cefr": cefr}
    if evt is None and cefr is None and not any(".model=" in each for each in changes or ()):
        named = {task: latest(task) for task in named}
    models = {task: {"model": model, "precision": precision} for task, model in named.items() if model}
    _apply(changes or [], models)
    settings = ServeSettings.from_args({**models, "open": open_to_all, "cors_origins": cors_origins or []})
    keyed = key_digest_from_environment() is not None
    if not (keyed or open_to_all or host == "localhost" or is_loopback(host)):
        log.warning("Other hosts will be refused. Set a key in %s, or add --open.", KEY_VARIABLE)

    from evtcefr.serving.foreground import running, watch

    with running(settings, host=host, port=port, metrics_port=metrics_port, verbose=verbose) as server:
        for task, info in server.models.items():
            terminal.say(f"POST {server.url}/v1/{task}  {info.name}, fingerprint {info.fingerprint}")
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


def _apply(changes: list[str], models: dict[str, dict[str, Any]]) -> None:
    from evtcefr.tasks import TASKS

    # Models are named first, and one model's setting wins over the setting for all.
    given: dict[str, str] = {}
    for change in sorted(changes, key=lambda each: (".model=" not in each, "." in each.partition("=")[0])):
        key, equals, value = change.partition("=")
        if given.setdefault(key.strip(), value) != value:
            raise UserError(f"--set gives {key} two values. Give it once.")
        task, _, name = key.strip().rpartition(".")
        if task in TASKS and name == "model":
            models.setdefault(task, {})
        if not equals or (task and task not in models):
            served = " or ".join(models)
            raise UserError(f"Cannot read --set {change}. Write KEY=VALUE, or TASK.KEY=VALUE for {served}.")
        for each in [task] if task else models:
            models[each][name] = value
