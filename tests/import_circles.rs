//! No files of `src` depend on each other in a circle.
//!
//! A file depends on the files that define the names which it imports or uses, and re-exports are
//! followed to find those. Declaring a module or re-exporting a name is no dependency, and unit
//! tests are left out.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A path such as `super::wire::Channel`, as its segments.
type Segments = Vec<String>;

/// What one file says.
#[derive(Default)]
struct Module {
    file: String,
    /// The path behind each name that a `use` brings in or re-exports.
    imports: BTreeMap<String, Segments>,
    /// Every path in its code and in its private `use` declarations.
    mentions: BTreeSet<Segments>,
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

/// Splits the path at the start of `tokens` from what follows it.
fn split_path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut path = Segments::new();
    while let [TokenTree::Ident(segment), rest @ ..] = tokens {
        path.push(segment.to_string());
        if !(is(rest.first(), ":") && is(rest.get(1), ":")) {
            return (path, rest);
        }
        tokens = &rest[2..];
    }
    (path, tokens)
}

impl Module {
    fn read_code(&mut self, code: TokenStream) {
        let tokens = Vec::from_iter(code);
        let mut rest = &tokens[..];
        let mut is_public = false;
        while let [token, after @ ..] = rest {
            let was_public = std::mem::take(&mut is_public);
            rest = match token {
                TokenTree::Ident(word) if word == "pub" => {
                    is_public = true;
                    after
                }
                TokenTree::Ident(word) if word == "use" && !is(after.first(), "<") => {
                    let end = after.iter().position(|token| is(Some(token), ";")).unwrap();
                    self.read_use(&[], &after[..end], was_public);
                    &after[end..]
                }
                TokenTree::Ident(word) if word == "mod" && is(after.first(), "tests") => {
                    &after[2..]
                }
                TokenTree::Ident(word) if word == "mod" => &after[1..],
                TokenTree::Ident(_) => {
                    let (path, after) = split_path(rest);
                    self.mentions.insert(path);
                    after
                }
                // This is the `(crate)` of `pub(crate)`.
                TokenTree::Group(group)
                    if was_public && group.delimiter() == Delimiter::Parenthesis =>
                {
                    is_public = true;
                    after
                }
                TokenTree::Group(group) => {
                    self.read_code(group.stream());
                    after
                }
                _ => after,
            };
        }
    }

    fn read_use(&mut self, prefix: &[String], tree: &[TokenTree], is_public: bool) {
        let (segments, rest) = split_path(tree);
        let mut path = [prefix, &segments].concat();
        if let [TokenTree::Group(list)] = rest {
            let list = Vec::from_iter(list.stream());
            for tree in list.split(|token| is(Some(token), ",")).filter(|tree| !tree.is_empty()) {
                self.read_use(&path, tree, is_public);
            }
            return;
        }
        if is(rest.first(), "*") {
            // The names behind a glob count as this file's own, so it depends on their source.
            path.push("*".into());
            self.mentions.insert(path);
            return;
        }
        path.pop_if(|last| last == "self");
        if !is_public {
            self.mentions.insert(path.clone());
        }
        let name = match rest {
            [_as, alias] => alias.to_string(),
            _ => path.last().unwrap().clone(),
        };
        if path != [name.clone()] {
            self.imports.insert(name, path);
        }
    }
}

/// The files of a crate, by their paths from its root.
#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

/// For each file, the files that it depends on, each with one name that it takes from there.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a str>>;

impl Crate {
    fn add_folder(&mut self, folder: &Path) {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                self.add_folder(&path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.add_file(path.to_str().unwrap(), &std::fs::read_to_string(&path).unwrap());
            }
        }
    }

    fn add_file(&mut self, file: &str, source: &str) {
        let mut path = Vec::from_iter(file.trim_end_matches(".rs").split('/').map(String::from));
        path.pop_if(|last| last == "mod" || last == "lib");
        let mut module = Module { file: file.into(), ..Module::default() };
        module.read_code(source.parse().unwrap());
        self.0.insert(path.split_off(1), module);
    }

    /// The file that defines what `path` means in the module `scope`. A name from another crate
    /// counts as defined where it is imported. A path to a module gives none, since what counts is
    /// the items that are taken from it.
    fn defining_file(&self, scope: &[String], path: &[String]) -> Option<&str> {
        let module = &self.0[scope];
        let (first, rest) = path.split_first()?;
        let child = [scope, &path[..1]].concat();
        match (first.as_str(), module.imports.get(first)) {
            ("crate", _) => self.defining_file(&[], rest),
            ("self", _) => self.defining_file(scope, rest),
            ("super", _) => self.defining_file(&scope[..scope.len() - 1], rest),
            _ if !rest.is_empty() && self.0.contains_key(&child) => {
                self.defining_file(&child, rest)
            }
            (_, Some(import)) if import[0] != *first || self.0.contains_key(&child) => {
                self.defining_file(scope, &[import, rest].concat())
            }
            _ if self.0.contains_key(&child) => None,
            _ => Some(&module.file),
        }
    }

    fn dependencies(&self) -> Graph<'_> {
        let mut graph = Graph::new();
        for (scope, module) in &self.0 {
            let targets = graph.entry(&module.file).or_default();
            for path in &module.mentions {
                if let Some(file) = self.defining_file(scope, path) {
                    targets.insert(file, path.last().unwrap());
                }
            }
            targets.remove(module.file.as_str());
        }
        graph
    }
}

fn reaches(graph: &Graph, from: &str, to: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![from];
    while let Some(file) = pending.pop() {
        if seen.insert(file) {
            pending.extend(graph.get(file).into_iter().flat_map(BTreeMap::keys));
        }
    }
    seen.contains(to)
}

/// One line for each dependency that is part of a circle.
fn circles(graph: &Graph) -> Vec<String> {
    let mut lines = Vec::new();
    for (from, targets) in graph {
        for (to, name) in targets.iter().filter(|(to, _)| reaches(graph, to, from)) {
            lines.push(format!("{from} uses {name} of {to}"));
        }
    }
    lines
}

#[test]
fn the_source_has_no_circles() {
    let mut source = Crate::default();
    source.add_folder(Path::new("src"));
    let graph = source.dependencies();
    let circles = circles(&graph);
    assert!(circles.is_empty(), "\n{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_through_re_exports() {
    let mut source = Crate::default();
    source.add_file("src/lib.rs", "mod a; mod b; mod c; pub use a::A;");
    source.add_file("src/a/mod.rs", "mod inner; pub(crate) use inner::Inner as A;");
    source.add_file("src/a/inner.rs", "use crate::{b, c::C}; pub struct Inner(b::B, C);");
    source.add_file("src/b.rs", "pub struct B; fn make() -> super::A {}");
    source.add_file("src/c.rs", "pub struct C; mod tests { use crate::A; }");
    assert_eq!(
        circles(&source.dependencies()),
        ["src/a/inner.rs uses B of src/b.rs", "src/b.rs uses A of src/a/inner.rs"]
    );
}
