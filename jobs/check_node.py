"""python jobs/check_node.py: fail now, and loudly, if this machine could not run evtcefr's jobs.

Installing into an image that has packages already can leave two of them at versions that do not fit. Pip only
warns of that, and the first sign would be an autoscaler that adds no node. And a copy of the checkout can
lack the ready models' weights, which install without complaint.
"""

import importlib
import os
import sys
import traceback

NEEDED = {
    "the autoscaler": ["boto3", "ray.autoscaler._private.aws.node_provider"],
    "training": ["tensorboardX", "evtcefr.training.launch.trainer", "evtcefr.training.loop.fit", "peft"],
    "labeling": ["evtcefr.labeling.actors", "evtcefr.inference.predictor"],
    "serving": ["evtcefr.serving.application"],
}


def faults() -> list[str]:
    found = []
    for job, modules in NEEDED.items():
        for module in modules:
            try:
                importlib.import_module(module)
            except Exception as error:
                traceback.print_exc()
                found.append(f"{module}, which {job} needs, cannot be imported: {error!r}")
    if not found:
        found += faults_of_ready_models()
    if os.path.exists("/dev/nvidiactl") and not found:
        from evtcefr.errors import UserError
        from evtcefr.inference.devices import workers_device

        try:
            workers_device(1)
        except UserError as error:
            found.append(str(error))
    return found


def faults_of_ready_models() -> list[str]:
    import evtcefr
    from evtcefr.model_store.model_info import describe_model

    found = []
    for model in evtcefr.models():
        if model.is_packaged:
            info = describe_model(model.location)
            for name, digest in info.digests.items():
                file = info.folder / name
                if not file.exists() or file.sha256() != digest:
                    found.append(
                        f"The ready model {model.name} cannot be loaded: {file} is missing or damaged."
                    )
    return found


if __name__ == "__main__":
    if found := faults():
        sys.exit("\n".join(["This node is NOT ready for evtcefr:", *found]))
    print("This node is ready for evtcefr.")
