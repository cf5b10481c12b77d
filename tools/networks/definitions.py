"""Two common kinds of network that no installed package defines: a U-Net, and a detector of YOLOX's shape."""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional


def conv(inputs: int, outputs: int, size: int, stride: int = 1, activation: type[nn.Module] = nn.SiLU) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


def twice(inputs: int, outputs: int, activation: type[nn.Module]) -> nn.Module:
    return nn.Sequential(conv(inputs, outputs, 3, 1, activation), conv(outputs, outputs, 3, 1, activation))


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256, 512), classes: int = 2):
        super().__init__()
        self.down = nn.ModuleList(twice(a, b, nn.ReLU) for a, b in zip((3, *widths), widths, strict=False))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths[-2::-1])
        self.merge = nn.ModuleList(twice(2 * width, width, nn.ReLU) for width in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for down in self.down:
            x = down(functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1], strict=True):
            x = merge(torch.cat([skip, up(x)], 1))
        return self.head(x)


class CrossStage(nn.Module):
    """Half of the channels pass through the bottlenecks, and half around them."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, shortcuts: bool = False):
        super().__init__()
        half, self.shortcuts = outputs // 2, shortcuts
        self.through, self.around, self.join = conv(inputs, half, 1), conv(inputs, half, 1), conv(outputs, outputs, 1)
        self.blocks = nn.ModuleList(nn.Sequential(conv(half, half, 1), conv(half, half, 3)) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        y = self.through(x)
        for block in self.blocks:
            y = y + block(y) if self.shortcuts else block(y)
        return self.join(torch.cat([y, self.around(x)], 1))


class PyramidPool(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        self.narrow, self.join = conv(width, width // 2, 1), conv(2 * width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.narrow(x)
        return self.join(torch.cat([x, *(functional.max_pool2d(x, size, 1, size // 2) for size in (5, 9, 13))], 1))


class Head(nn.Module):
    """Gives a row for each cell: the corners of its box, and each class's score."""

    def __init__(self, inputs: int, width: int, stride: int, classes: int = 80):
        super().__init__()
        self.stem, self.stride = conv(inputs, width, 1), stride
        self.what, self.where = twice(width, width, nn.SiLU), twice(width, width, nn.SiLU)
        self.classes, self.box, self.sure = (nn.Conv2d(width, count, 1) for count in (classes, 4, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        where = self.where(x)
        rows = torch.cat([self.box(where), self.sure(where).sigmoid(), self.classes(self.what(x)).sigmoid()], 1)
        rows = rows.flatten(2).permute(0, 2, 1)[0]
        down, across = torch.meshgrid(torch.arange(x.shape[2]), torch.arange(x.shape[3]), indexing="ij")
        centres = (rows[:, :2] + torch.stack([across, down], 2).view(-1, 2)) * self.stride
        reach = rows[:, 2:4].exp() * (2 * self.stride)
        return torch.cat([centres - reach, centres + reach, rows[:, 4:5] * rows[:, 5:]], 1)


class Detector(nn.Module):
    """Of the size of YOLOX-s. It suppresses among its 300 best cells, so the number of its boxes varies."""

    def __init__(self, w: int = 32):
        super().__init__()
        self.stem = nn.Sequential(conv(12, w, 3), conv(w, 2 * w, 3, 2), CrossStage(2 * w, 2 * w, 1, True))
        self.stage8 = nn.Sequential(conv(2 * w, 4 * w, 3, 2), CrossStage(4 * w, 4 * w, 3, True))
        self.stage16 = nn.Sequential(conv(4 * w, 8 * w, 3, 2), CrossStage(8 * w, 8 * w, 3, True))
        self.stage32 = nn.Sequential(conv(8 * w, 16 * w, 3, 2), PyramidPool(16 * w), CrossStage(16 * w, 16 * w))
        self.side32, self.up16 = conv(16 * w, 8 * w, 1), CrossStage(16 * w, 8 * w)
        self.side16, self.up8 = conv(8 * w, 4 * w, 1), CrossStage(8 * w, 4 * w)
        self.shrink8, self.down16 = conv(4 * w, 4 * w, 3, 2), CrossStage(8 * w, 8 * w)
        self.shrink16, self.down32 = conv(8 * w, 8 * w, 3, 2), CrossStage(16 * w, 16 * w)
        self.heads = nn.ModuleList(Head(stride * w // 2, 4 * w, stride) for stride in (8, 16, 32))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        c8 = self.stage8(self.stem(torch.cat([x[..., i::2, j::2] for j in (0, 1) for i in (0, 1)], 1)))
        c16 = self.stage16(c8)
        s32 = self.side32(self.stage32(c16))
        s16 = self.side16(self.up16(torch.cat([functional.interpolate(s32, scale_factor=2), c16], 1)))
        p8 = self.up8(torch.cat([functional.interpolate(s16, scale_factor=2), c8], 1))
        p16 = self.down16(torch.cat([self.shrink8(p8), s16], 1))
        p32 = self.down32(torch.cat([self.shrink16(p16), s32], 1))
        rows = torch.cat([head(p) for head, p in zip(self.heads, (p8, p16, p32), strict=True)])
        scores, labels = rows[:, 4:].max(1)
        scores, cells = scores.topk(300)
        boxes, labels = rows[:, :4][cells], labels[cells]
        kept = torchvision.ops.nms(boxes + labels[:, None] * 4096, scores, 0.45)
        return boxes[kept], scores[kept], labels[kept]
