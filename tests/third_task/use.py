"""Train, label and serve the toy task on one Ray, and print what the server answers."""

import json
import sys

import requests

import evtcefr
from evtcefr.cluster import ray_session
from evtcefr.serving.foreground import running
from evtcefr.serving.settings import ServeSettings

with ray_session():
    evtcefr.train("pace", data="texts.csv", settings={"encoder": "encoder"}, out="run")
    evtcefr.label("texts.csv", model="run", out="labels", max_actors=1)
    with running(ServeSettings.from_args({"pace": "run"}), host="127.0.0.1", port=int(sys.argv[1])) as server:
        reply = requests.post(f"{server.url}/v1/pace", json={"texts": sys.argv[2:]}, timeout=300)
print(json.dumps(reply.json()))
