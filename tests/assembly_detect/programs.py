"""Teaching and loading board programs."""

from linelens.sdk import encode_picture
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.inspector import AssemblyDetect


def dataset(folder, pictures, name="{}"):
    """A picture may be a dict of views."""
    (folder / "good").mkdir(parents=True)
    for number, views in enumerate(pictures):
        for view, picture in as_views(views).items():
            stem = ".".join(filter(None, (name.format(number), view)))
            (folder / "good" / f"{stem}.jpg").write_bytes(encode_picture(picture))
    return folder


def as_views(picture):
    return picture if isinstance(picture, dict) else {"": picture}


def teach(folder, pictures, **options):
    (out := folder / "model").mkdir(parents=True)
    return AssemblyDetect.train(dataset(folder / "photos", pictures), out, options)


def retrain(start, folder, pictures):
    (out := folder / "model").mkdir(parents=True)
    reviewed = dataset(folder / "photos", pictures, f"review-{{}}-{folder.name.encode().hex()}")
    return AssemblyDetect(start, AssemblyDetect.Settings()).retrain(reviewed, out)


def load(bundle, **settings):
    bench = Bench(AssemblyDetect, bundle.folder, settings, None)
    return lambda picture, **expect: bench.run([as_job(as_views(picture), expect)])[0]


def calls(report):
    return {
        (each.ref, each.label) for each in report.findings if each.outcome in ("fail", "review")
    }
