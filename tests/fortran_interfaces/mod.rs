//! Writes the Fortran module `worldgate_c` from the C header.

pub mod header;

use header::{Declaration, Variable};

const PREFACE: &str = "\
! The C interface, name for name. Every pointer is a c_ptr. worldgate.h describes each name.
! Generated from worldgate.h by `make header`: do not edit.
module worldgate_c
    use, intrinsic :: iso_c_binding
    implicit none";

/// The module, with an empty line between any two declarations.
pub fn module(all: &[Declaration]) -> String {
    let mut ordered: Vec<_> = all.iter().collect();
    ordered.sort_by_key(|declaration| !matches!(declaration, Declaration::Constant { .. }));
    let parts: Vec<_> = ordered.into_iter().filter_map(|one| translate(one, all)).collect();
    format!("{PREFACE}\n\n{}\n\nend module worldgate_c\n", parts.join("\n\n"))
}

pub fn translate(declaration: &Declaration, all: &[Declaration]) -> Option<String> {
    let lines = match declaration {
        Declaration::Alias(_) => return None,
        Declaration::Constant { name, value } => vec![constant(name, value)?],
        Declaration::Struct { name, members } => {
            let members = members.iter().map(|one| format!("    {}", member(one, all)));
            let head = format!("type, bind(c) :: {name}");
            [head].into_iter().chain(members).chain(["end type".into()]).collect()
        }
        Declaration::Callback { result, arguments } => {
            interface("abstract interface", result, arguments, all)
        }
        Declaration::Function { result, arguments } => {
            interface("interface", result, arguments, all)
        }
    };
    Some(lines.iter().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n"))
}

/// Only plain integers carry over.
fn constant(name: &str, value: &str) -> Option<String> {
    let value = value.parse::<i128>().ok()? as i64;
    Some(match i32::try_from(value) {
        Ok(_) => format!("integer(c_int32_t), parameter :: {name} = {value}"),
        Err(_) => format!("integer(c_int64_t), parameter :: {name} = {value}_c_int64_t"),
    })
}

/// Members start as zero, which is what the C interface asks of most structs.
fn member(Variable { name, kind, extents }: &Variable, all: &[Declaration]) -> String {
    let (kind, zero) = type_of(kind, all);
    let extents: Vec<_> = extents.iter().rev().map(String::as_str).collect();
    let shape =
        if extents.is_empty() { String::new() } else { format!("({})", extents.join(", ")) };
    format!("{kind} :: {name}{shape} = {zero}")
}

fn interface(
    opening: &str,
    result: &Variable,
    arguments: &[Variable],
    all: &[Declaration],
) -> Vec<String> {
    let (name, returns) = (&result.name, result.kind != "void");
    let sort = if returns { "function" } else { "subroutine" };
    let names: Vec<_> = arguments.iter().map(|argument| &*argument.name).collect();
    let names: Vec<_> = names.chunks(6).map(|line| line.join(", ")).collect();
    let head = format!("    {sort} {name}({}) bind(c)", names.join(", &\n                "));
    let mut lines = vec![opening.into(), head, "        import".into()];
    for Variable { name, kind, extents } in arguments {
        let kind = if extents.is_empty() { kind } else { "*" };
        lines.push(format!("        {}, value :: {name}", type_of(kind, all).0));
    }
    if returns {
        lines.push(format!("        {} :: {name}", type_of(&result.kind, all).0));
    }
    lines.extend([format!("    end {sort}"), "end interface".into()]);
    lines
}

/// The Fortran type and its zero. Fortran has no unsigned integers.
fn type_of(kind: &str, all: &[Declaration]) -> (String, String) {
    let (fortran, zero) = match (kind, all.iter().find(|one| one.name() == kind)) {
        (_, Some(Declaration::Alias(alias))) if alias.kind != kind => {
            return type_of(&alias.kind, all);
        }
        (_, Some(Declaration::Struct { .. })) => {
            return (format!("type({kind})"), format!("{kind}()"));
        }
        ("(*)", _) | (_, Some(Declaration::Callback { .. })) => {
            ("type(c_funptr)".into(), "c_null_funptr")
        }
        ("*", _) => ("type(c_ptr)".into(), "c_null_ptr"),
        ("bool", _) => ("logical(c_bool)".into(), ".false."),
        ("char", _) => ("character(kind=c_char)".into(), "c_null_char"),
        ("float" | "double", _) => (format!("real(c_{kind})"), "0"),
        _ if ["int", "uint", "size_t"].iter().any(|start| kind.starts_with(start)) => {
            (format!("integer(c_{})", kind.trim_start_matches('u')), "0")
        }
        _ => panic!("add the C type `{kind}` to `type_of` in {}", file!()),
    };
    (fortran, zero.into())
}
