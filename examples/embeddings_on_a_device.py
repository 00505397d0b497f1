"""Learns digits two classes at a time from DINOv2's embeddings, which never leave their device.

Needs `pip install torch transformers 'randnet[device]'`, and downloads 90 MB of weights.
"""

import torch
from sklearn.datasets import load_digits
from transformers import AutoModel

from randnet import ELMClassifier, RandomLayer, to_torch

device = "cuda" if torch.cuda.is_available() else "cpu"
backbone = AutoModel.from_pretrained("facebook/dinov2-small").to(device).eval()
digits = load_digits()
images = torch.tensor(digits.images[:, None] / 8 - 1, dtype=torch.float32, device=device)
images = torch.nn.functional.interpolate(images, 56, mode="bilinear").expand(-1, 3, -1, -1)
with torch.no_grad():
    X = torch.cat([backbone(batch).pooler_output for batch in images.split(256)])
y = torch.tensor(digits.target, device=device)
is_test = torch.arange(len(y), device=device) % 4 == 0

# The layer needs no labels, so it can take its scale from images of any class.
model = ELMClassifier(layer=RandomLayer(2000, random_state=0).fit(X[~is_test]))
for first in range(0, 10, 2):
    batch, seen = ~is_test & (y // 2 == first // 2), is_test & (y < first + 2)
    model.partial_fit(X[batch], y[batch])
    print(f"Digits 0 to {first + 1}: accuracy {model.score(X[seen], y[seen]):.3f}")

head = to_torch(model).to(device)
agreement = (head.predict(X[is_test]) == y[is_test]).double().mean()
print(f"The same model as a PyTorch module: accuracy {agreement:.3f}")
