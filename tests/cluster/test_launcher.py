"""cluster.yaml and the Dockerfile, as far as they can be checked without AWS and Docker."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import boto3
import pytest
import ray
import yaml
from ray.autoscaler._private.aws.config import bootstrap_aws
from ray.autoscaler._private.command_runner import SSHCommandRunner
from ray.autoscaler._private.util import prepare_config, validate_config

import evtcefr
from evtcefr.cluster.capacity import Cluster, Node, launcher_nodes
from evtcefr.errors import UserError
from evtcefr.training.launch.sizing import scaling

ROOT = Path(__file__).parents[2]


@pytest.fixture
def config():
    return prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))


@pytest.fixture
def idle_cluster(config):
    return Cluster(running=(Node(8, 0),), at_most=launcher_nodes(config))


def test_it_fits_rays_schema_and_our_versions(config):
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert config["docker"]["image"].startswith(f"rayproject/ray:{ray.__version__}-py311")
    assert f"ray=={ray.__version__}" in (ROOT / "constraints.txt").read_text().split()


def test_rays_aws_set_up_opens_ssh_and_nothing_else(config, s3_bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # it makes an SSH key
    kinds = bootstrap_aws(config)["available_node_types"].values()

    ec2 = boto3.client("ec2")  # the S3 server answers for EC2 too
    ids = sorted({group for kind in kinds for group in kind["node_config"]["SecurityGroupIds"]})
    rules = [
        rule
        for group in ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"]
        for rule in group["IpPermissions"]
    ]
    assert [(rule["FromPort"], rule["ToPort"]) for rule in rules if rule["IpRanges"]] == [(22, 22)]
    for kind in kinds:
        (hardware,) = ec2.describe_instance_types(InstanceTypes=[kind["node_config"]["InstanceType"]])[
            "InstanceTypes"
        ]
        gpus = sum(each["Count"] for each in hardware.get("GpuInfo", {}).get("Gpus", []))
        assert Node.of(kind["resources"]) == (hardware["VCpuInfo"]["DefaultVCpus"], gpus)


def test_every_node_has_a_profile_that_the_roles_template_makes(config):
    resources = yaml.safe_load((ROOT / "jobs" / "aws-roles.yaml").read_text())["Resources"]
    profiles = {
        each["Properties"].get("InstanceProfileName"): each["Properties"] for each in resources.values()
    }
    for kind in config["available_node_types"].values():
        (role,) = profiles[kind["node_config"]["IamInstanceProfile"]["Name"]]["Roles"]
        assert {"Ref": "BucketAccess"} in resources[role["Ref"]]["Properties"]["ManagedPolicyArns"]


@pytest.mark.parametrize(("step_tokens", "workers"), [(48 * 20, 1), (128 * 100, 6), (128 * 512, 16)])
def test_training_takes_the_gpus_that_a_batch_keeps_busy(idle_cluster, step_tokens, workers):
    chosen = scaling(idle_cluster, None, use_gpus=True, step_tokens=step_tokens)
    assert (chosen.num_workers, chosen.resources_per_worker["GPU"]) == (workers, 1)


def test_a_request_that_it_can_never_meet_fails_at_once(idle_cluster):
    with pytest.raises(UserError, match=r"17 × .* can never run here"):
        scaling(idle_cluster, 17, use_gpus=True)


def test_set_up_ends_with_a_check_that_names_a_broken_package(config, monkeypatch):
    assert config["setup_commands"][-1].endswith("jobs/check_node.py")
    faults = runpy.run_path(str(ROOT / "jobs" / "check_node.py"))["faults"]
    assert faults() == []
    monkeypatch.setitem(sys.modules, "boto3", None)
    (fault,) = faults()
    assert fault.startswith("boto3, which the autoscaler needs")


def test_the_check_names_a_ready_model_without_its_weights(monkeypatch, tmp_path):
    model = evtcefr.models()[0]
    shutil.copytree(model.location, tmp_path / "copy", ignore=shutil.ignore_patterns("*.safetensors"))
    monkeypatch.setattr(evtcefr, "models", lambda: [replace(model, location=str(tmp_path / "copy"))])
    (fault,) = runpy.run_path(str(ROOT / "jobs" / "check_node.py"))["faults"]()
    assert model.name in fault
    assert "update.safetensors is missing" in fault


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    return {file.relative_to(folder).as_posix() for file in files}


@pytest.mark.skipif(not (shutil.which("rsync") or os.environ.get("CI")), reason="needs rsync")
def test_ray_up_copies_the_whole_package_and_none_of_a_users_runs_and_weights(config, tmp_path):
    checkout = tmp_path / "checkout"
    wanted = {f"{folder}/{name}" for folder in ("evtcefr", "jobs") for name in files_in(ROOT / folder)}
    wanted |= {"pyproject.toml", "constraints.txt", "README.md", "LICENSE"}
    private = {".git/config", ".venv/a.py", "runs/a/splits.csv", "mine/model/model.safetensors"}
    private |= {"mine/checkpoints/step-1/exp_avg.safetensors", "mine/pytorch_model.bin"}
    for name in wanted | private:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).touch()
    for name in config["rsync_filter"]:
        shutil.copy(ROOT / name, checkout)

    flags = SSHCommandRunner._create_rsync_filter_args(None, options=config)
    subprocess.run(["rsync", "-az", *flags, f"{checkout}/", tmp_path / "node"], check=True)
    assert any(name.endswith(".safetensors") for name in wanted)
    assert files_in(tmp_path / "node") == wanted | set(config["rsync_filter"])


def test_the_image_has_the_launchers_base_and_all_that_the_package_is_built_from(config):
    text = (ROOT / "Dockerfile").read_text()
    assert re.findall(r"^FROM (.*)", text, re.MULTILINE) == [config["docker"]["image"]]
    copied = [
        name for line in re.findall(r"^COPY \S+ (.*)", text, re.MULTILINE) for name in line.split()[:-1]
    ]
    assert [name for name in copied if not (ROOT / name).exists()] == []
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {name.partition("/")[0] for name in (project["readme"], *project["license-files"])}
    assert needed | {"pyproject.toml", "constraints.txt", "evtcefr", "jobs"} == set(copied)
