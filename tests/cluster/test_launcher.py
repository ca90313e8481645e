"""cluster.yaml, as far as it can be checked without AWS."""

import runpy
import sys
from pathlib import Path

import boto3
import pytest
import ray
import yaml
from ray.autoscaler._private.aws.config import bootstrap_aws
from ray.autoscaler._private.util import prepare_config, validate_config

from evtcefr.cluster.capacity import Cluster, Node, launcher_nodes
from evtcefr.errors import UserError
from evtcefr.training.launch.trainer import scaling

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
