//! Tables as the XML files of VTK, which ParaView opens.
//!
//! A file has one moment, and each table that is added to it is one of its *pieces*. The tables
//! have the columns `tick`, a key, `x`, `y` and `z` first, but a network has no `x`, `y` or `z`.

use super::column::Column;
use super::element::Element;
use super::table::Table;
use crate::fallible::try_collect;
use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use bytemuck::{Pod, cast_slice};
use std::io::{self, Write};

/// What the rows of the tables are.
#[derive(Clone, Copy)]
pub(crate) enum VtkGeometry {
    Points {
        have_positions: bool,
    },
    /// Each table has some whole planes of sites, and they come in order.
    Sites(VtkLattice),
}

#[derive(Clone, Copy)]
pub(crate) struct VtkLattice {
    pub dimensions: usize,
    pub size: [usize; 3],
    pub origin: [f64; 3],
    pub spacing: f64,
}

const FIRST_COORDINATE: usize = 2;

impl VtkGeometry {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Points { .. } => "vtp",
            Self::Sites(_) => "vti",
        }
    }

    fn data_set(self) -> &'static str {
        match self {
            Self::Points { .. } => "PolyData",
            Self::Sites(_) => "ImageData",
        }
    }
}

impl VtkLattice {
    /// The corners that bound some sites, along each axis. In 2D the last axis is flat.
    fn extent(&self, first_site: usize, sites: usize) -> String {
        let last_axis = self.dimensions - 1;
        let plane: usize = self.size[..last_axis].iter().product();
        let along = |axis: usize| match axis.cmp(&last_axis) {
            std::cmp::Ordering::Less => format!("0 {}", self.size[axis]),
            std::cmp::Ordering::Equal => {
                format!("{} {}", first_site / plane, (first_site + sites) / plane)
            }
            std::cmp::Ordering::Greater => "0 0".into(),
        };
        [0, 1, 2].map(along).join(" ")
    }
}

pub(super) struct VtkFile<W> {
    file: W,
    geometry: VtkGeometry,
    rows_so_far: usize,
}

impl<W: Write> VtkFile<W> {
    /// A file for tables that have the headings of this one.
    pub fn new(mut file: W, geometry: VtkGeometry, like: &Table) -> io::Result<Self> {
        let data_set = geometry.data_set();
        begin_file(&mut file, data_set)?;
        write!(file, "<{data_set}")?;
        if let VtkGeometry::Sites(lattice @ VtkLattice { origin: [x, y, z], spacing: side, .. }) =
            geometry
        {
            let whole = lattice.extent(0, lattice.size.iter().product());
            write!(
                file,
                r#" WholeExtent="{whole}" Origin="{x} {y} {z}" Spacing="{side} {side} {side}""#
            )?;
        }
        writeln!(file, ">\n<FieldData>")?;
        for heading in like.headings().filter(|heading| !heading.labels.is_empty()) {
            let (name, count) = (attribute(&heading.name), heading.labels.len());
            write!(
                file,
                r#"<Array type="String" Name="{name}" NumberOfTuples="{count}" format="binary">"#
            )?;
            write_bytes(&mut file, format!("{}\0", heading.labels.join("\0")).as_bytes())?;
            writeln!(file, "</Array>")?;
        }
        writeln!(file, "</FieldData>")?;
        Ok(Self { file, geometry, rows_so_far: 0 })
    }

    pub fn add(&mut self, table: &Table) -> io::Result<()> {
        let (file, rows) = (&mut self.file, table.rows());
        let has_positions = !matches!(self.geometry, VtkGeometry::Points { have_positions: false });
        let (coordinates, fields) =
            table.columns()[FIRST_COORDINATE..].split_at(if has_positions { 3 } else { 0 });
        match self.geometry {
            VtkGeometry::Points { .. } => {
                writeln!(
                    file,
                    r#"<Piece NumberOfPoints="{rows}" NumberOfVerts="{}">"#,
                    rows.min(1)
                )?;
                write_points(file, coordinates, rows)?;
                write_columns(file, "PointData", table.columns()[1..2].iter().chain(fields))?;
            }
            VtkGeometry::Sites(lattice) => {
                writeln!(file, r#"<Piece Extent="{}">"#, lattice.extent(self.rows_so_far, rows))?;
                write_columns(file, "CellData", fields.iter())?;
            }
        }
        self.rows_so_far += rows;
        writeln!(file, "</Piece>")
    }

    pub fn finish(mut self) -> io::Result<W> {
        writeln!(self.file, "</{}>\n</VTKFile>", self.geometry.data_set()).map(|()| self.file)
    }
}

/// Writes the list of a series, which has the moment and the relative path of each file.
pub(super) fn write_collection(
    file: &mut impl Write,
    files: impl Iterator<Item = (u64, String)>,
) -> io::Result<()> {
    begin_file(file, "Collection")?;
    writeln!(file, "<Collection>")?;
    for (moment, path) in files {
        writeln!(file, r#"<DataSet timestep="{moment}" file="{}"/>"#, attribute(&path))?;
    }
    writeln!(file, "</Collection>\n</VTKFile>")
}

fn begin_file(file: &mut impl Write, file_type: &str) -> io::Result<()> {
    let order = if cfg!(target_endian = "little") { "LittleEndian" } else { "BigEndian" };
    writeln!(file, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        file,
        r#"<VTKFile type="{file_type}" version="1.0" byte_order="{order}" header_type="UInt64">"#
    )
}

/// XML cannot hold most control characters, even as references.
fn attribute(text: &str) -> String {
    let is_forbidden =
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_forbidden, "\u{fffd}")).into_owned()
}

/// ParaView draws only points that belong to a cell, so one cell has them all.
fn write_points(file: &mut impl Write, coordinates: &[Column], rows: usize) -> io::Result<()> {
    let along =
        |row, axis| coordinates.get(axis).map_or(0.0, |it: &Column| it.values::<f64>()[row]);
    let points = list_of((0..rows).map(|row| [0, 1, 2].map(|axis| along(row, axis))))?;
    writeln!(file, "<Points>")?;
    write_array(file, ("Points", Element::F64, 3), cast_slice(&points))?;
    writeln!(file, "</Points>\n<Verts>")?;
    let members = list_of(0..rows as u32)?;
    write_array(file, ("connectivity", Element::U32, 1), cast_slice(&members))?;
    let ends = &[rows as u32][..rows.min(1)];
    write_array(file, ("offsets", Element::U32, 1), cast_slice(ends))?;
    writeln!(file, "</Verts>")
}

/// The format has no absent values. Those of floats become NaN, and others stay 0.
fn write_columns<'a>(
    file: &mut impl Write,
    tag: &str,
    columns: impl Iterator<Item = &'a Column>,
) -> io::Result<()> {
    writeln!(file, "<{tag}>")?;
    for column in columns {
        let heading = column.heading();
        let mut write = |bytes: &[u8]| {
            write_array(file, (&heading.name, heading.element, heading.elements()), bytes)
        };
        match (column.presence(), heading.element) {
            (Some(presence), Element::F32) => {
                write(cast_slice(&filled(column, presence, f32::NAN)?))
            }
            (Some(presence), Element::F64) => {
                write(cast_slice(&filled(column, presence, f64::NAN)?))
            }
            _ => write(column.values()),
        }?;
    }
    writeln!(file, "</{tag}>")
}

/// A column's elements, with `filler` for those of each absent value.
fn filled<T: Pod>(column: &Column, presence: &[u8], filler: T) -> io::Result<Vec<T>> {
    let mut elements = list_of(column.values::<T>().iter().copied())?;
    let values = elements.chunks_exact_mut(column.heading().elements()).zip(presence);
    values.filter(|&(_, &is_present)| is_present == 0).for_each(|(value, _)| value.fill(filler));
    Ok(elements)
}

fn list_of<T>(items: impl Iterator<Item = T>) -> io::Result<Vec<T>> {
    try_collect(items).map_err(io::Error::other)
}

fn write_array(
    file: &mut impl Write,
    (name, element, components): (&str, Element, usize),
    bytes: &[u8],
) -> io::Result<()> {
    let family = match element {
        Element::F32 | Element::F64 => "Float",
        Element::I8 | Element::I16 | Element::I32 | Element::I64 => "Int",
        _ => "UInt",
    };
    let (bits, name) = (8 * element.bytes(), attribute(name));
    write!(file, r#"<DataArray type="{family}{bits}" Name="{name}" "#)?;
    write!(file, r#"NumberOfComponents="{components}" format="binary">"#)?;
    write_bytes(file, bytes)?;
    writeln!(file, "</DataArray>")
}

/// The number of bytes comes first, in the same stream of base64.
fn write_bytes(file: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    let mut encoder = EncoderWriter::new(file, &STANDARD);
    encoder.write_all(&(bytes.len() as u64).to_ne_bytes())?;
    encoder.write_all(bytes)?;
    encoder.finish().map(drop)
}
