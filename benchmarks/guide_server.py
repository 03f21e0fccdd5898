"""The same encoder in bf16, served as Ray's guide serves a torch image model: `guide_server.py PORT`.

It has a replica on each core, and only embeds.
"""

import io
import os
import signal
import sys
from typing import Any

from peers import CORES

from photoray.cluster.session import keep_replica_on_node_address, own_cluster


class ImageModel:
    def __init__(self) -> None:
        import open_clip
        import torch

        keep_replica_on_node_address()
        model, _, self.transform = open_clip.create_model_and_transforms(f"local-dir:{os.environ['PHOTORAY_ENCODER']}")
        self.model = model.visual.eval().to(torch.bfloat16)

    async def __call__(self, request: Any) -> dict[str, list[float]]:
        import torch
        from PIL import Image

        image = self.transform(Image.open(io.BytesIO(await request.body())))
        with torch.no_grad():
            return {"embedding": self.model(image[None].to(torch.bfloat16))[0].tolist()}


if __name__ == "__main__":
    with own_cluster(CORES):
        from ray import serve

        serve.start(http_options={"port": int(sys.argv[1])})
        serve.run(serve.deployment(ImageModel, num_replicas=CORES).bind())
        print("Serving the encoder.", file=sys.stderr, flush=True)
        signal.pause()
