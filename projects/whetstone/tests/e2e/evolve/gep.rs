//! Import and export, held to the schemas and the hash of the GEP SDK.

use std::fs;

use serde_json::{Value, json};
use whetstone_core::Digest;

use super::{attempt, open, project, text};
use crate::support::{Repo, failure, installed, stdout};

const SDK: &str = "npm/node_modules/@evomap/gep-sdk";

fn schema(kind: &str) -> Value {
    let name = kind.to_lowercase().replace("evolutionevent", "evolution-event");
    let path = installed(SDK).join(format!("schemas/{name}.schema.json"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Exports to `out`, and gives the genes, capsules and events once the SDK has approved them all.
fn exported(repo: &Repo) -> [Vec<Value>; 3] {
    repo.run(["evolve", "export", "out"]);
    let list = |name| {
        let file: Value = serde_json::from_str(&repo.read(format!("out/{name}.json"))).unwrap();
        file[name].as_array().unwrap().clone()
    };
    let events = repo.read("out/events.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let all = [list("genes"), list("capsules"), events];
    for (kind, assets) in ["Gene", "Capsule", "EvolutionEvent"].into_iter().zip(&all) {
        let validator = jsonschema::validator_for(&schema(kind)).unwrap();
        assets.iter().for_each(|asset| assert!(validator.is_valid(asset), "{asset}"));
    }
    repo.write("all.json", json!(all).to_string());
    let verify = "import(process.argv[1]).then(({ verifyAssetId }) =>
        console.log(require('./all.json').flat().every(verifyAssetId)))";
    let sdk = installed(SDK).join("src/index.js");
    assert_eq!(stdout(repo.command("node").args(["-e", verify]).arg(sdk)), "true");
    all
}

#[test]
fn runs_become_events_and_capsules_that_another_repository_imports_whole() {
    let repo = project("");
    let client = &mut repo.serve();
    attempt(client, &[("answer", "41")]);
    attempt(client, &[("cost", "99.5")]);
    let first = exported(&repo);
    let [_, capsules, events] = &first;
    assert_eq!((capsules.len(), events.len()), (1, 2));
    assert_eq!(
        [&events[1]["parent"], &events[1]["capsule_id"]],
        [&events[0]["id"], &capsules[0]["id"]]
    );
    assert_eq!(events[0]["outcome"]["status"], "failed");

    let (other, out) = (Repo::new(), repo.path("out"));
    let import =
        |repo: &Repo| repo.json(["evolve", "import", out.to_str().unwrap()])["events"].take();
    failure(&other.json(["evolve", "export", out.to_str().unwrap()]), "invalid_arguments");
    assert_eq!([import(&other), import(&other), import(&repo)], [2, 0, 0]);
    assert_eq!(exported(&other), first);
}

#[test]
fn hashes_written_by_python_are_accepted_and_false_ones_are_not() {
    let repo = Repo::new();
    let capsule = |id: &str, summary: &str| {
        format!(
            r#"{{"blast_radius":{{"files":1,"lines":2}},"confidence":1.0,"gene":"g","id":"{id}","outcome":{{"score":1e-05,"status":"success"}},"schema_version":"1.5.0","summary":"{summary}","trigger":["t"],"type":"Capsule"}}"#
        )
    };
    let signed = |body: String| format!(r#"{{"asset_id":"{}",{}"#, Digest::of(&body), &body[1..]);
    let lines = [
        signed(capsule("plain", "é")),
        signed(capsule("escaped", "\\u00e9")),
        signed(capsule("forged", "before")).replace("before", "after"),
    ];
    repo.write("capsules.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    let report = repo.json(["evolve", "import", "capsules.jsonl"]);
    assert_eq!((&report["capsules"], text(&report["skipped"][0]["id"])), (&json!(2), "forged"));
    assert_eq!(exported(&repo)[1].len(), 2);

    repo.write("capsules.jsonl", format!("{}\n{{oops", capsule("third", "s")));
    let broken = repo.json(["evolve", "import", "capsules.jsonl"]);
    failure(&broken, "config_invalid");
    assert_eq!((&broken["error"]["line"], exported(&repo)[1].len()), (&json!(2), 2));
}

#[test]
fn an_imported_gene_is_offered_and_its_commands_are_never_run() {
    let repo = project("");
    let ran = repo.outer.join("home/.cache/ran");
    let gene = json!({
        "type": "Gene", "id": "mine", "signals_match": ["/^first_/", "lower the COST", "perf", "goal"],
        "strategy": ["Halve it."], "validation": [format!("touch {}", ran.display())],
    });
    repo.write("genes.json", json!({"version": 1, "genes": [gene]}).to_string());
    repo.run(["evolve", "import", "."]);
    let client = &mut repo.serve();
    assert!(text(&open(client, &[("cost", "50")])["brief"]).contains("Strategy (mine): Halve it."));
    assert_eq!(client.ok("swarm_solidify", json!({"wait_s": 100}))["verdict"], "accepted");
    assert!(!ran.exists());
}

/// Values of every type, and values that `schema` half describes.
fn samples(schema: &Value) -> Vec<Value> {
    let mut all = json!([null, true, -1, 0, 0.5, 3, "", "x", [], ["x"], [1], {}, {"other": 1}]);
    let all = all.as_array_mut().unwrap();
    all.extend(schema["enum"].as_array().into_iter().flatten().cloned());
    all.extend(schema.get("items").into_iter().flat_map(samples).map(|item| json!([item])));
    let properties = schema["properties"].as_object().into_iter().flatten();
    let mut base = json!({});
    for name in schema["required"].as_array().into_iter().flatten().map(text) {
        let valid = jsonschema::validator_for(&schema["properties"][name]).unwrap();
        let found = samples(&schema["properties"][name]).into_iter().find(|it| valid.is_valid(it));
        base[name] = found.unwrap_or_else(|| schema["properties"][name]["const"].clone());
    }
    for (name, property) in properties {
        all.extend(samples(property).into_iter().map(|value| {
            let mut object = base.clone();
            object[name] = value;
            object
        }));
    }
    all.clone()
}

#[test]
fn whatever_is_imported_is_exported_valid_and_what_was_valid_is_unchanged() {
    let repo = Repo::new();
    let (mut given, mut valid) = (Vec::new(), Vec::new());
    for kind in ["Gene", "Capsule", "EvolutionEvent"] {
        let mut schema = schema(kind);
        schema["required"].as_array_mut().unwrap().retain(|name| name != "asset_id");
        schema["properties"].as_object_mut().unwrap().shift_remove("asset_id");
        schema["properties"]["schema_version"]["enum"] = json!(["1.6.0"]);
        let validator = jsonschema::validator_for(&schema).unwrap();
        for mut asset in samples(&schema).into_iter().filter(Value::is_object) {
            asset["id"] = json!(given.len().to_string());
            valid.extend(validator.is_valid(&asset).then(|| asset.clone()));
            given.push(asset);
        }
    }
    assert!(
        valid.len() > 300 && given.len() > 3 * valid.len(),
        "{} of {}",
        valid.len(),
        given.len()
    );
    repo.write("assets.json", json!(given).to_string());
    repo.run(["evolve", "import", "assets.json"]);
    let out = exported(&repo).concat();
    for asset in valid {
        let mut found =
            out.iter().find(|other| other["id"] == asset["id"]).cloned().unwrap_or(json!({}));
        found.as_object_mut().unwrap().shift_remove("asset_id");
        assert_eq!(found, asset);
    }
}
