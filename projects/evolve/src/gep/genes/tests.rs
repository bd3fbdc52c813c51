use super::*;
use crate::gep::signals;
use crate::run::record::Reason;
use crate::samples::{rejected, view};

#[test]
fn patterns_are_substrings_alternatives_or_expressions() {
    let signal = "errsig:Connection timeout";
    for pattern in ["TIMEOUT", "超时|connection", "/conn.*out/i", "/^errsig:/"] {
        assert!(pattern_matches(pattern, signal), "{pattern}");
    }
    for pattern in ["", "refused|", "/conn.*out/", "/(/", "/usr/bin"] {
        assert!(!pattern_matches(pattern, signal), "{pattern}");
    }
}

#[test]
fn a_plateau_brings_another_gene() {
    let mut library = Library::new(catalog::built_in_genes().unwrap(), HashMap::new()).unwrap();
    let mut view = view("");
    for _ in 0..4 {
        let gene = library.select(&signals::of(&view), &view).id.clone();
        library.records.entry(gene.clone()).or_default().runs += 1;
        view.add_run(rejected(Reason::NotBetter)).gene = gene;
    }
    assert_eq!(
        [&view.runs[0].gene, &view.runs[3].gene],
        ["whetstone_profile_first", "whetstone_change_the_approach"]
    );
}
