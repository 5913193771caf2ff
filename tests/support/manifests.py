"""Small dbt manifests, in the shape of version 12."""

import json


def model(name, sql="", parents=(), **more):
    key = ".".join(["model.shop", name, *([f"v{more['version']}"] if "version" in more else [])])
    node = {"resource_type": "model", "name": name, "schema": "main", "compiled_code": sql}
    return key, node | {"depends_on": {"nodes": [_key(parent) for parent in parents]}} | more


def source(system, name, **more):
    node = {"resource_type": "source", "name": name, "identifier": name, "source_name": system, "schema": "raw"}
    return f"source.shop.{system}.{name}", node | more


def check(kind, on, column, config=None, **arguments):
    name = f"{kind}_{on}_{column}"
    metadata = {"name": kind, "kwargs": {"model": f"{{{{ get_where_subquery(ref('{on}')) }}}}", **arguments}}
    node = {"resource_type": "test", "name": name, "column_name": column, "test_metadata": metadata}
    return f"test.shop.{name}", node | {"config": config or {}, "depends_on": {"nodes": [_key(on)]}}


def exposure(name, parents, **more):
    node = {"resource_type": "exposure", "name": name, "type": "dashboard"}
    return f"exposure.shop.{name}", node | {"depends_on": {"nodes": [_key(parent) for parent in parents]}} | more


def semantic_model(name, **entities):
    listed = [{"name": entity, "type": kind, "expr": column} for entity, (kind, column) in entities.items()]
    node = {"resource_type": "semantic_model", "model": f"ref('{name}')", "entities": listed}
    return f"semantic_model.shop.{name}", node


def write_manifest(folder, *entries, version=12):
    schema = f"https://schemas.getdbt.com/dbt/manifest/v{version}.json"
    manifest = {"metadata": {"dbt_schema_version": schema}, "nodes": {}}
    for key, entry in entries:
        kind = entry["resource_type"]
        manifest.setdefault("nodes" if kind in ("model", "seed", "test") else f"{kind}s", {})[key] = entry
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder / "manifest.json"


def _key(name):
    return f"source.shop.{name}" if "." in name else f"model.shop.{name}"
