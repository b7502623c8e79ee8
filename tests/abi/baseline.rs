//! The binary interface only ever gains. `baseline.txt` lists what programs may rely on, one fact
//! a line, and each must still be true. `make header` adds the new facts to it.
//!
//! A struct's members in order fix its layout. tests/header.rs ties the header to the library.

use crate::{HEADER, common};
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

const BASELINE: &str = "tests/abi/baseline.txt";

/// A declaration on one line, without what a program cannot notice: the names of its parameters.
fn tidy(declaration: &str) -> String {
    let words = declaration.split_whitespace().filter(|&word| word != "struct");
    let text = Vec::from_iter(words).join(" ").replace("(struct ", "(");
    let Some((head, parameters)) = text.rsplit_once('(') else { return text };
    let unnamed = parameters.trim_end_matches(')').split(", ").map(|parameter| {
        parameter.rfind([' ', '*']).map_or(parameter, |end| parameter[..=end].trim_end())
    });
    format!("{head}({})", Vec::from_iter(unnamed).join(", "))
}

/// Each member's place, and unless the struct can grow, how many there are.
fn struct_facts(name: &str, body: &str, code: &str) -> Vec<String> {
    let members = Vec::from_iter(body.trim().split_terminator(';').map(tidy));
    let passed_with_size = code.contains(&format!("{name} *stats, size_t size)"));
    let grows = members[0] == "size_t size" || passed_with_size;
    let count = (!grows).then(|| format!("{name} has {} members", members.len()));
    let places = members.iter().enumerate().map(|(at, member)| format!("{name}.{at}: {member}"));
    count.into_iter().chain(places).collect()
}

pub fn header_facts(header: &str) -> Vec<String> {
    let (mut facts, mut code) = (Vec::new(), String::new());
    for line in header.lines().map(str::trim) {
        if let Some(constant) = line.strip_prefix("#define WG_") {
            facts.push(format!("WG_{}", constant.replacen(' ', " = ", 1)));
        } else if line.starts_with(|first: char| first.is_alphabetic() || first == '}')
            && !line.contains("extern \"C\"")
        {
            code.extend([line, " "]);
        }
    }
    let mut rest = code.as_str();
    while let Some((declaration, after)) = rest.split_once(';') {
        if let Some((head, _)) = declaration.split_once('{') {
            let (body, after) = rest[head.len() + 1..].split_once('}').unwrap();
            let name = head.trim().trim_start_matches("typedef struct ");
            facts.extend(struct_facts(name, body, &code));
            rest = after.split_once(';').unwrap().1;
        } else {
            facts.push(tidy(declaration));
            rest = after;
        }
    }
    facts
}

/// The exported variables, which a host may copy when it starts.
fn variable_facts() -> Vec<String> {
    let mut nm = Command::new("nm");
    nm.args(["--dynamic", "--defined-only", "--portability", "--radix=d"]);
    let symbols = common::run(nm.arg(common::library_dir().join("libworldgate.so"))).success();
    let fact = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        [name, "B" | "D" | "R", _, size] => Some(format!("{name} is a variable of {size} bytes")),
        _ => None,
    };
    symbols.stdout.lines().filter_map(fact).collect()
}

fn facts(header: &str) -> Vec<String> {
    [header_facts(header), variable_facts()].concat()
}

fn broken(facts: &[String]) -> Vec<String> {
    let facts = BTreeSet::from_iter(facts.iter().map(String::as_str));
    let baseline = fs::read_to_string(BASELINE).unwrap();
    baseline.lines().filter(|fact| !facts.contains(fact)).map(String::from).collect()
}

#[test]
fn the_baseline_holds() {
    let facts = facts(&HEADER);
    let broken = broken(&facts);
    assert!(broken.is_empty(), "programs that are already built rely on these: {broken:#?}");
    if std::env::var_os("WORLDGATE_WRITE_HEADER").is_some() {
        fs::write(BASELINE, facts.join("\n") + "\n").unwrap();
    }
}

fn breaks(from: &str, to: &str) -> bool {
    assert!(HEADER.contains(from), "the header has no {from}");
    !broken(&facts(&HEADER.replace(from, to))).is_empty()
}

#[test]
fn each_kind_of_break_is_caught() {
    for (from, to) in [
        ("const char *wg_version(void);", ""),
        ("wg_version(", "wg_release("),
        ("wg_version(void)", "wg_version(bool full)"),
        ("uint64_t wg_random_bits(", "uint32_t wg_random_bits("),
        ("uint64_t ticks,", "uint32_t ticks,"),
        ("uint64_t *tick)", "uint64_t tick)"),
        ("void *user, uint32_t worker);", "uint32_t worker, void *user);"),
        ("void **state)", "void *state)"),
        ("typedef uint32_t wg_lock;", "typedef uint64_t wg_lock;"),
        ("WG_BUSY 6", "WG_BUSY 12"),
        ("#define WG_BUSY 6", ""),
        ("uint64_t state[2];", "uint64_t state[4];"),
        ("double skin;", "float skin;"),
        ("double skin;", ""),
        ("double skin;", "double added;\ndouble skin;"),
        ("} wg_revision;", "int64_t added;\n} wg_revision;"),
        ("} wg_slow_step;", "double added;\n} wg_slow_step;"),
        ("struct wg_gate {", "struct __attribute__((aligned(64))) wg_gate {"),
    ] {
        assert!(breaks(from, to), "{from} -> {to}");
    }
    assert!(broken(&header_facts(&HEADER)).iter().any(|fact| fact.contains("wg_lock_claims")));
}

#[test]
fn additions_pass() {
    for (from, to) in [
        ("#define WG_BUSY 6", "#define WG_BUSY 6\n#define WG_ADDED 99"),
        ("wg_version(void);", "wg_version(void);\nvoid wg_added(void);"),
        ("uint64_t ticks,", "uint64_t renamed,"),
        ("} wg_run;", "uint64_t added;\n} wg_run;"),
        ("} wg_cell_stats;", "uint64_t added;\n} wg_cell_stats;"),
    ] {
        assert!(!breaks(from, to), "{from} -> {to}");
    }
}
