"""The yardstick for serving: FastAPI that runs the model once for each request, in fp32.

It is the EVT card's way: stock transformers, mean and max pooling, a dense layer and a cosine head. The
head is untrained, which costs the same time.
"""

import argparse

import torch
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer


class Body(BaseModel):
    texts: list[str]


def create_app(encoder_name: str) -> FastAPI:
    tokenizer = AutoTokenizer.from_pretrained(encoder_name)
    encoder = AutoModel.from_pretrained(encoder_name, dtype=torch.float32).eval()
    width = encoder.config.hidden_size
    dense, classes = torch.nn.Linear(2 * width, width), F.normalize(torch.randn(5, width))
    app = FastAPI()

    @torch.inference_mode()
    def probabilities(text: str) -> list[float]:
        tokens = encoder(**tokenizer(text, truncation=True, max_length=192, return_tensors="pt"))[0][0]
        features = F.gelu(dense(torch.cat([tokens.mean(0), tokens.amax(0)])))
        return torch.sigmoid(20 * classes @ F.normalize(features, dim=0)).tolist()

    # The two ways to write it. The benchmark times both, and compares with the faster.
    @app.post("/threads")
    def in_a_thread(body: Body) -> list[list[float]]:
        return [probabilities(text) for text in body.texts]

    @app.post("/loop")
    async def on_the_event_loop(body: Body) -> list[list[float]]:
        return [probabilities(text) for text in body.texts]

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder")
    parser.add_argument("--port", type=int, required=True)
    arguments = parser.parse_args()
    uvicorn.run(create_app(arguments.encoder), port=arguments.port, access_log=False)
