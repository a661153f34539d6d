"""A product's material, and its teaching. Files come through the set-up's uploads first."""

from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from pydantic import BaseModel, ConfigDict, Field

from linelens.base.errors import LinelensError
from linelens.base.named_files import NamedFile
from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.link import Denied
from linelens.console.site import Signed, Site
from linelens.imaging.regions import Box, Layout, Region
from linelens.learning.products.material import Upload, Workbench
from linelens.learning.products.teaching import said
from linelens_contracts.topics import Name

_PRODUCT = "/api/setup/stations/{station}/products/{product}/{inspector}"


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class CutOut(Body):
    reference: str = Field(description="A picture among the station's files.")
    box: Box = Field(description="The region, on the reference.")


class NewPhoto(Body):
    folder: Name
    file: str | None = Field(None, description="An upload. With none, only the class is made.")
    region: CutOut | None = Field(None, description="Keep only this, as the line would cut it.")


class OldPhoto(Body):
    folder: Name
    file: str | None = Field(None, description="With none, the whole class goes.")


class Options(Body):
    files: dict[str, str | None] = Field({}, description="An upload by option. Null removes it.")
    choices: dict[str, str | None] = {}
    anchors: dict[str, tuple[float, float]] | None = Field(None, max_length=20)
    corrections: dict[str, dict[str, str | bool]] = Field({}, description="An empty one undoes.")


def add(app: FastAPI, site: Site) -> None:
    def place(station: Name, product: Name, inspector: Name) -> Workbench:
        return site.setup.benches.at(station, product, inspector)

    def existing(bench: Annotated[Workbench, Depends(place)]) -> Workbench:
        if not bench.exists:
            raise Denied("not-found", f"{bench.product} has nothing to be taught from")
        return bench

    Bench = Annotated[Workbench, Depends(existing)]

    def state(bench: Workbench) -> dict[str, Any]:
        material, job = bench.read(), site.setup.benches.teachings.job(bench)
        teaching = job and job.model_dump(mode="json", exclude={"material", "reading"}) | {
            "said": said(bench),
            "outdated": job.material.fingerprint != material.fingerprint,
        }
        return material.model_dump(mode="json", exclude={"landmarks"}) | {
            "into": f"products/{bench.product}/{material.inspector}/files",
            "folder": site.setup.uploads.name_of(bench.files),
            "takes_anchors": len(material.landmarks) > 1,
            "teaching": teaching,
        }

    @app.get("/api/setup/teachers", summary="The inspectors that are taught in the console")
    @needs(Role.ENGINEER)
    def teachers() -> dict[str, dict[str, Any]]:
        keys = ("title", "about", "inspection", "folders", "files", "choices")
        found = sorted(site.setup.benches.teachers.items())
        return {name: {key: getattr(teacher, key) for key in keys} for name, teacher in found}

    @app.get("/api/setup/stations/{station}/products", summary="What has material to teach from")
    @needs(Role.ENGINEER)
    def products(station: Name) -> list[dict[str, str]]:
        benches = site.setup.benches.all(station)
        return [{"product": it.product, "inspector": it.folder.name} for it in benches]

    @app.post(_PRODUCT, summary="Begin to gather a product's material")
    @needs(Role.ENGINEER)
    def create(bench: Annotated[Workbench, Depends(place)]) -> dict[str, Any]:
        site.setup.benches.create(bench)
        return state(bench)

    @app.get(_PRODUCT, summary="A product's material, and how its teaching goes")
    @needs(Role.ENGINEER)
    def product(bench: Bench) -> dict[str, Any]:
        return state(bench)

    @app.post(f"{_PRODUCT}/remove", summary="Delete its material. Models and recipes stay")
    @needs(Role.ENGINEER)
    def remove(bench: Bench) -> None:
        site.setup.benches.remove(bench)

    @app.get(f"{_PRODUCT}/landmarks", summary="The designed parts, to choose anchors from")
    @needs(Role.ENGINEER)
    def landmarks(bench: Bench) -> Any:
        return bench.read().landmarks

    @app.post(f"{_PRODUCT}/photos", summary="Add an uploaded picture to a folder or a class")
    @needs(Role.ENGINEER)
    def add_photo(station: Name, bench: Bench, body: NewPhoto) -> dict[str, Any]:
        arrived = [site.setup.benches.uploaded(station, bench, body.file)] if body.file else []
        with site.setup.benches.changing(bench, *arrived) as material:
            fixed = site.setup.benches.teacher(material.inspector).folders
            if fixed and body.folder not in fixed:
                raise Denied("bad-request", f"folder: give {' or '.join(fixed)}")
            material.folder(body.folder)
            for upload in arrived:
                material.add_photo(body.folder, checked(station, bench, upload, body.region))
        return state(bench)

    def checked(station: str, bench: Workbench, upload: Upload, region: CutOut | None) -> Upload:
        from linelens.imaging.locating import Locator
        from linelens.imaging.pictures import decode_file, encode_picture

        try:
            picture = decode_file((bench.files / upload.file).read_bytes(), None if region else 64)
            if region is None:
                return upload
            reference = site.setup.read_picture(station, region.reference)
            layout = Layout(NamedFile(region.reference, reference), (region.box,))
            pose = Locator(layout).locate(picture.picture)
            cut = pose.cut(picture.picture, Region("the region", region.box, layout)).picture
        except LinelensError as error:
            raise error.under(f"{upload.name}: ") from None
        name, into = f"{upload.name.rpartition('.')[0]}.png", state(bench)["into"]
        file = site.setup.uploads.keep(station, name, encode_picture(cut, ".png"), into)
        return site.setup.benches.uploaded(station, bench, file)

    @app.post(f"{_PRODUCT}/photos/remove", summary="Take a picture or a class away")
    @needs(Role.ENGINEER)
    def remove_photo(bench: Bench, body: OldPhoto) -> dict[str, Any]:
        with site.setup.benches.changing(bench) as material:
            if body.folder not in material.photos:
                raise Denied("not-found", f"{bench.product} has no class {body.folder!r}")
            photos = material.photos[body.folder]
            photos[:] = [each for each in photos if body.file not in (None, each.file)]
            if body.file is None and not site.setup.benches.teacher(material.inspector).folders:
                del material.photos[body.folder]
        return state(bench)

    @app.post(f"{_PRODUCT}/options", summary="Change its design files, anchors or corrections")
    @needs(Role.ENGINEER)
    def set_options(station: Name, bench: Bench, body: Options) -> dict[str, Any]:
        named = {key: file for key, file in body.files.items() if file}
        arrived = {
            key: site.setup.benches.uploaded(station, bench, it) for key, it in named.items()
        }
        with site.setup.benches.changing(bench, *arrived.values()) as material:
            teacher = site.setup.benches.teacher(material.inspector)
            for key in body.files.keys() - teacher.files:
                raise Denied("bad-request", f"files: there is no option {key[:64]!r}")
            for key, value in body.choices.items():
                if value is not None and value not in teacher.choices.get(key, ()):
                    raise Denied("bad-request", f"choices: {key[:64]} cannot be {value[:64]!r}")
            refs = {each.ref for each in material.landmarks}
            for ref in {*(body.anchors or ()), *body.corrections} - refs:
                raise Denied("bad-request", f"the design has no part {ref[:64]!r}")
            files = {key: it for key, it in material.files.items() if key not in body.files}
            material.files = files | arrived
            choices = material.choices | body.choices
            material.choices = {key: it for key, it in choices.items() if it}
            material.anchors = material.anchors if body.anchors is None else body.anchors
            for ref, facts in body.corrections.items():
                earlier = material.corrections.pop(ref, {})
                material.corrections |= {ref: earlier | facts} if facts else {}
        return state(bench)

    @app.post(f"{_PRODUCT}/teach", summary="Teach a new model from it, as `linelens train` would")
    @needs(Role.ENGINEER)
    def teach(bench: Bench, body: Signed, request: Request) -> dict[str, Any]:
        """The line goes on as before, until a recipe names that model."""
        by = site.operator(request, body)
        with site.setup.benches.lock:
            material = bench.read()
            if folders := site.setup.benches.teacher(material.inspector).folders:
                if material.first_photo is None:
                    raise LinelensError(f'add a picture to "{next(iter(folders.values()))}" first')
            elif sum(map(bool, material.photos.values())) < 2:
                raise LinelensError("give pictures of two classes or more first")
            site.setup.benches.teachings.start(bench, by)
        return state(bench)

    @app.post(f"{_PRODUCT}/cancel", summary="End the teaching that is running")
    @needs(Role.ENGINEER)
    def cancel(bench: Bench, body: Signed, request: Request) -> dict[str, Any]:
        by = site.operator(request, body)
        with site.setup.benches.lock:
            site.setup.benches.teachings.cancel(bench, by)
        return state(bench)
