"""The Ray Serve application: a FastAPI ingress, and a deployment for each model.

Requests travel from Ray's proxy through `access` and `api` to the model's queue in `batching`, all in the
`ingress`, and from there in batches to a `replica`. Only replicas import torch.
"""
