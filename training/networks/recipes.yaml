# Recipes for whole networks. `--recipe` takes a name from here, or a file with one such entry's fields.

# As published. The paper gives no saliency loss, validation split or target scaling; docs/training.md has ours.
paper-two-stream: &paper
  design: two-stream
  backbone: legacy_xception.tf_in1k
  side: 299
  most_per_bin: 1200
  schedule: {optimiser: adagrad, learning_rate: 0.0001, batch_size: 16, epochs: 100, mixed_precision: true}
paper-omori: {<<: *paper, design: omori}
paper-saliency: {<<: *paper, design: saliency}
# The paper's NIMA is Inception v2, which timm lacks.
paper-nima: {<<: *paper, design: nima, backbone: inception_v3.tv_in1k}

# The same designs at a size that trains on a CPU.
small-two-stream: &small
  design: two-stream
  backbone: resnet18.a1_in1k
  side: 224
  most_per_bin: 1200
  schedule:
    {optimiser: adamw, learning_rate: 0.001, weight_decay: 0.01, anneal: true, batch_size: 16, epochs: 6, patience: 3,
      mixed_precision: true}
small-omori: {<<: *small, design: omori}
small-saliency: {<<: *small, design: saliency}
small-nima: {<<: *small, design: nima}
