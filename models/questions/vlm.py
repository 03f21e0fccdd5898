"""Open questions, through any transformers vision-language model that has a chat template."""

import threading
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor, logging

from ...errors import UsageError
from ..hub import hub_folder

_MOST_TOKENS = 96


class VisionLanguageModel:
    """Any thread may call it; they take turns."""

    def __init__(self, name: str, device: str) -> None:
        folder, self._running = hub_folder(name), threading.Lock()
        logging.disable_progress_bar()
        try:
            # A processor that can cut a photo into tiles would show the model up to 17 pictures, not one.
            self._processor = AutoProcessor.from_pretrained(folder, do_image_splitting=False, trust_remote_code=False)
            self._model: Any = AutoModelForImageTextToText.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False, dtype="float32" if device == "cpu" else "auto"
            )
        except (ValueError, OSError, ImportError) as error:
            reason = str(error).strip().splitlines()[0]
            raise UsageError(f"{name} cannot be loaded as a vision-language model: {reason}") from error
        if not self._processor.chat_template:
            raise UsageError(f"{name} has no chat template. Give a model that was tuned to follow instructions.")
        self._model.to(device).eval()

    def __call__(self, photo: Image.Image, question: str) -> tuple[str, float]:
        """The likeliest answer, and the geometric mean of its tokens' probabilities."""
        content = [{"type": "image", "image": photo}, {"type": "text", "text": self._as_text(question)}]
        with self._running, torch.inference_mode():
            inputs = self._processor.apply_chat_template(
                [{"role": "user", "content": content}],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(self._model.device, dtype=self._model.dtype)
            output = self._model.generate(
                **inputs,
                max_new_tokens=_MOST_TOKENS,
                do_sample=False,
                num_beams=1,
                output_logits=True,
                return_dict_in_generate=True,
            )
            logits = torch.cat(output.logits).float()
            tokens = output.sequences[0, -len(logits) :]
            text = self._processor.decode(tokens, skip_special_tokens=True).strip()
        return text, float(logits.log_softmax(1).gather(1, tokens[:, None]).mean().exp())

    def _as_text(self, question: str) -> str:
        """A control token in the question, such as `<image>`, is broken up so that it stays text."""
        for token in self._processor.tokenizer.added_tokens_decoder.values():
            if token.special:
                question = question.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return question
