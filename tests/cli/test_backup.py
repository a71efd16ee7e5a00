import json
import shutil

from tests.needs import ROOT
from tests.workshop import products


def restore(workshop):
    workshop.close()
    shutil.rmtree(workshop.var)
    (workshop.directory / "kept").rename(workshop.var)


def test_a_backup_restores_records_rollbacks_and_held_jobs_with_no_source_at_hand(sitedex, workshop):
    workshop.publish(products(30))
    workshop.publish(products(31))
    feed = workshop.write(products(3))
    held = workshop.run()
    before = sitedex("export").stdout
    assert "Copied main to kept" in sitedex("backup", "kept").stdout
    assert not (workshop.directory / "kept/cores/main/index").exists()
    feed.unlink()
    restore(workshop)

    def total():
        return json.loads(sitedex("search", "lamp", "--json").stdout)["total"]

    assert sitedex("export").stdout == before and total() == 31
    sitedex("publish", held.id)
    assert total() == 3
    sitedex("rollback", "--to", 1)
    assert total() == 30


def test_a_backup_holds_what_a_baseline_needs_of_uploads_and_bundles(sitedex, workshop):
    shutil.copytree(ROOT / "conf/examples/bundle/bundles", workshop.directory / "inbox")
    workshop.configure('[sources.manuals]\ntype = "bundle"\ninbox = "inbox"\nsettle = 0')
    upload = workshop.core().upload_path("shop", "feed.jsonl")
    shutil.copy(workshop.write(products(4)), upload)
    workshop.core().see_through(workshop.core().submit_upload("shop", upload, "test").id, workshop.workers)
    assert workshop.run().state == "published"
    before = workshop.records()
    sitedex("backup", "kept")
    for bundle in (workshop.directory / "inbox").iterdir():
        shutil.rmtree(bundle)
    restore(workshop)
    assert workshop.run(mode="baseline").state == "published"
    assert workshop.records() == before and len(before) > 4


def test_a_backup_overwrites_nothing(sitedex, workshop):
    assert "holds no core" in sitedex("backup", "kept", status=2).stderr
    workshop.publish(products(1))
    assert "exists already" in sitedex("backup", "shop.jsonl", status=2).stderr
    assert "a place of its own" in sitedex("backup", "var/copy", status=2).stderr
