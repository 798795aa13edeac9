"""Tables 1 to 4 of Rao et al. on these collections: solvers, strategies, and other methods."""

import subprocess
import sys
from collections import Counter
from statistics import mean

import numpy as np
import torch
from scipy import ndimage

import cliquekit as ck
from cliquekit.vision import boxes
from cliquekit.vision.datasets.scoring.metrics import compute_corloc
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery import recipes
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.features.stages import PREVIEW, Stage
from cliquekit.vision.labels.records import Box
from cliquekit.vision.media.images import make_image_ref
from cliquekit.vision.models import owl, tensors

import photo_collections
from common import RESULTS, data_folder, print_header, print_row
from photo_collections import judge, voc_classes


def outputs_of(photos, stages):
    extractor = Extractor(stages, Cache(None), Resources("auto"))
    refs = [make_image_ref(photo.path) for photo in photos]
    extractor.extract(refs, lambda done, total: None)
    return [extractor.load_outputs(ref) for ref in refs]


def corloc_of(photos, outputs, chosen):
    """`chosen` has a box from 0 to 1 for each photo, or None."""
    judged = []
    for photo, each, box in zip(photos, outputs, chosen, strict=True):
        found = [] if box is None else [Box(0, box * np.tile(each[PREVIEW]["size"], 2), 1, True)]
        judged.append((found, photo.truth))
    return compute_corloc(judged)


def solvers(collections):
    """Table 1: the engine's methods on the paper recipe's graphs, one second each."""
    recipe, methods = recipes.build_recipe("paper"), ("lsmwc", "tabu", "auto")
    rows = {method: [] for method in methods}
    for photos in map(collections.get, voc_classes(collections)):
        outputs = outputs_of(photos, recipe.stages)
        proposals = [ImageFeatures(recipe, each).proposals for each in outputs]
        image_of = np.repeat(np.arange(len(proposals)), [*map(len, proposals)])
        nodes = Detections.concatenate(proposals)
        graph = ck.Graph.from_features(nodes.features, image_of)
        results = {method: ck.solve(graph, method=method, time_limit=1) for method in methods}
        heaviest = max(result.weight for result in results.values())
        for method, result in results.items():
            chosen = map(
                {image_of[node]: nodes.xyxy[node] for node in result.nodes}.get, range(len(photos))
            )
            is_best = result.weight > heaviest - 1e-6
            rows[method].append(
                (corloc_of(photos, outputs, chosen), is_best, result.seconds_to_best)
            )
    print_header("Method", "CorLoc", "Graphs with the heaviest clique", "Median ms to its best")
    for method, runs in rows.items():
        scores, wins, seconds = zip(*runs, strict=True)
        print_row(method, mean(scores), f"{sum(wins)}/{len(wins)}", 1000 * np.median(seconds))


def strategies(collections):
    """Table 2: ranking by objectness or entropy, and an embedding trained on the COCO sample."""
    coco, model = data_folder("images") / "coco", RESULTS / "triplet.npz"
    command = ["train-embedding", coco / "instances.json", "--images", coco / "images", "-o", model]
    subprocess.run(
        [sys.executable, "-m", "cliquekit", *command, "--resume"], check=True, stdout=sys.stderr
    )
    print_header("Ranking", "Embedding", "CorLoc on VOC")
    for ranking, embedder in (("objectness", None), ("entropy", None), ("entropy", model)):
        options = {"recipe": "paper", "ranking": ranking, "embedder": embedder}
        score = mean(
            compute_corloc(judge(collections[name], **options)) for name in voc_classes(collections)
        )
        print_row(ranking, "triplet" if embedder else "pretrained", score)


def ddt(outputs):
    """Wei et al.: the largest piece that is positive along the patches' first principal axis."""
    maps = [each[networks.make_dino_stage()]["patches"].astype(np.float32) for each in outputs]
    rows = np.concatenate([patches.reshape(-1, patches.shape[-1]) for patches in maps])
    axis = np.linalg.eigh(np.cov(rows, rowvar=False))[1][:, -1]
    projections = [(patches - rows.mean(axis=0)) @ axis for patches in maps]
    # An axis has no sign of its own; the object is taken to lie away from the border.
    sign = np.sign(
        sum(projection[1:-1, 1:-1].mean() - projection.mean() for projection in projections)
    )
    for projection in projections:
        piece_of, n_pieces = ndimage.label(sign * projection > 0)
        if n_pieces == 0:
            yield None
            continue
        down, across = ndimage.find_objects(piece_of)[np.argmax(np.bincount(piece_of.flat)[1:])]
        yield np.array([across.start, down.start, across.stop, down.stop]) / np.tile(
            projection.shape[::-1], 2
        )


def labelling_detr(device):
    detr = networks.make_detector_stage(networks.DETR).load(device)

    def forward(pixels):
        output = detr.model(pixel_values=pixels)
        return {"boxes": output.pred_boxes, "classes": output.logits.softmax(-1)[..., :-1].half()}

    return lambda images, _: tensors.run_batched(
        forward, [*map(detr.prepare, images)], detr.model.device
    )


DETR_LABELS = Stage("DETR with its labels", labelling_detr)


def label_vote(outputs):
    """The label that DETR is surest of over all images, and its best box in each."""
    found = [each[DETR_LABELS] for each in outputs]
    votes = Counter()
    for each in found:
        votes.update(dict(enumerate(each["classes"].max(axis=0).tolist())))
    label = votes.most_common(1)[0][0]
    return [boxes.from_centres(each["boxes"])[each["classes"][:, label].argmax()] for each in found]


def told_the_name(outputs, phrase):
    """OWL-ViT's best box for the phrase, among the 120 that the default recipe caches."""
    for found in (each[networks.make_owl_stage()] for each in outputs):
        yield found["xyxy"][
            np.argmax((found["embedding"] @ phrase + found["shift"]) * found["scale"])
        ]


def peers(collections):
    """Tables 3 and 4: this product beside other methods, on photos and on video."""
    phrases = [photo_collections.phrase_for(name) for name in collections]
    with torch.no_grad():
        embedded = owl.Owl(networks.OWL, "cpu").embed_phrases(phrases).numpy()
    scores = {}
    for (name, photos), phrase in zip(collections.items(), embedded, strict=True):
        outputs = outputs_of(
            photos, [networks.make_dino_stage(), networks.make_owl_stage(), DETR_LABELS]
        )
        others = (ddt(outputs), label_vote(outputs), told_the_name(outputs, phrase))
        scores[name] = [
            compute_corloc(judge(photos, recipe=recipe)) for recipe in ("default", "paper")
        ]
        scores[name] += [corloc_of(photos, outputs, chosen) for chosen in others]
    print_header(
        "Collection", "Default", "Paper recipe", "DDT", "Label vote", "OWL-ViT, told the name"
    )
    photo_collections.print_scores(scores)


if __name__ == "__main__":
    sections, collections = photo_collections.parse_options(__doc__, [solvers, strategies, peers])
    for section in sections:
        section(collections)
        print()
