"""Download SmolLM2-135M-Instruct and write it as the GGUF file named on the command line.

Needs gguf, huggingface_hub, ml_dtypes and safetensors. See docs/local-agent.md.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  Teaches numpy the weights' bfloat16.
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

files = ["config.json", "tokenizer*.json", "model.safetensors"]
folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files))
shape = json.loads((folder / "config.json").read_text())
heads = {"q_proj": shape["num_attention_heads"], "k_proj": shape["num_key_value_heads"]}

out = gguf.GGUFWriter(sys.argv[1], "llama")
out.add_block_count(shape["num_hidden_layers"])
out.add_context_length(shape["max_position_embeddings"])
out.add_embedding_length(shape["hidden_size"])
out.add_feed_forward_length(shape["intermediate_size"])
out.add_head_count(heads["q_proj"])
out.add_head_count_kv(heads["k_proj"])
out.add_layer_norm_rms_eps(shape["rms_norm_eps"])
out.add_rope_freq_base(shape["rope_theta"])

tokenizer = json.loads((folder / "tokenizer.json").read_text())
ids = tokenizer["model"]["vocab"]
special = {token["id"] for token in tokenizer["added_tokens"]}
kinds = gguf.TokenType
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(sorted(ids, key=ids.get))
out.add_token_types([kinds.CONTROL if n in special else kinds.NORMAL for n in range(len(ids))])
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
for name, weights in load_file(folder / "model.safetensors").items():
    if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves each head's two halves.
        weights = (
            weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        )
    kind = "float32" if weights.ndim == 1 else "float16"
    out.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.astype(kind))

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
