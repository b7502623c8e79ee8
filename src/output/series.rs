//! Tables with the same columns that follow each other in time, on their way into a folder.

use super::parquet::ParquetFile;
use super::parts::{Folder, Moments, PartFile, close_on_disk};
use super::table::Table;
use super::vtk::{VtkFile, VtkGeometry, write_collection};
use crate::Result;
use crate::error::require;
use crate::host_io::{Output, unwritable};
use std::fmt::Write as _;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A part of Parquet ends with the first moment that makes it this large or this old. So a long run
/// can be read while it goes on, and a fast one does not make many small files.
const PART_BYTES: usize = 128 << 20;
const PART_AGE: Duration = Duration::from_secs(60);
/// The list of a series of VTK files is written anew at most this often.
const COLLECTION_AGE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(crate) enum Format {
    /// The path is that of a folder of parts.
    Parquet,
    /// The path is that of a list of the parts. Their folder has the same name, with their own
    /// extension.
    Vtk(VtkGeometry),
}

enum OpenPart {
    Parquet(Box<ParquetFile<PartFile>>),
    Vtk(VtkFile<PartFile>),
}

/// Where the rows are of a moment that has begun, and may yet be abandoned. Rows cannot be taken out
/// of a part again, so they never share one with the rows of earlier moments.
enum NewRows {
    /// They wait in memory. Between two moments there are none.
    Held(Vec<(Moments, Table)>),
    /// They are all that the open part has.
    InOwnPart,
}

pub(crate) struct Series {
    path: PathBuf,
    format: Format,
    folder: Folder,
    /// Describes the columns of its tables.
    columns: String,
    open: Option<(OpenPart, Moments)>,
    new_rows: NewRows,
    /// When a reader could last see all of it.
    last_flush: Instant,
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|its| its.eq_ignore_ascii_case(extension))
}

pub(crate) fn is_vtk_path(path: &Path) -> bool {
    has_extension(path, "pvd")
}

/// Checks the path of a recording. It makes it absolute, since the host may change its folder.
pub(crate) fn recording_path(path: &Path) -> Result<PathBuf> {
    require!(
        has_extension(path, "parquet") || is_vtk_path(path),
        "the recording {} must end in .parquet, or in .pvd for ParaView",
        path.display()
    );
    std::path::absolute(path).map_err(|error| unwritable(path, &error))
}

/// `run.parquet` and `["links", "bond"]` give `run.links.bond.parquet`. A letter that some system
/// forbids in a name becomes `%` and its code.
pub(crate) fn path_beside(path: &Path, words: &[&str], format: Format) -> PathBuf {
    let extension = if matches!(format, Format::Parquet) { "parquet" } else { "pvd" };
    let mut ending = String::new();
    for letter in words.join(".").chars() {
        if letter.is_ascii_control() || r#"/\:*?"<>|%"#.contains(letter) {
            let _ = write!(ending, "%{:02X}", letter as u8);
        } else {
            ending.push(letter);
        }
    }
    path.with_extension(format!("{ending}.{extension}"))
}

impl Series {
    /// Makes its folder, and changes no part in one that exists. Its tables are `like` this one.
    pub fn open(path: PathBuf, format: Format, like: &Table) -> Result<Self> {
        let (folder, extension) = match format {
            Format::Parquet => (path.clone(), "parquet"),
            Format::Vtk(geometry) => {
                (path.with_extension(geometry.extension()), geometry.extension())
            }
        };
        let folder =
            Folder::open(folder.clone(), extension).map_err(|it| unwritable(&folder, &it))?;
        let (columns, last_flush) = (describe_columns(like), Instant::now());
        let new_rows = NewRows::Held(Vec::new());
        Ok(Self { path, format, folder, columns, open: None, new_rows, last_flush })
    }

    /// The first and the last moment of each part that is in the folder.
    pub fn parts(&self) -> &[Moments] {
        self.folder.parts()
    }

    /// Keeps every other recording out of its folder, for as long as it lives.
    pub fn lock(&mut self) -> Result {
        self.folder.lock().map_err(|error| unwritable(&self.path, &error))
    }

    /// Refuses a log whose parts stop short of a checkpoint's moment.
    pub fn check_no_gap(&self, moment: u64) -> Result {
        self.folder.check_no_gap(moment).map_err(|error| unwritable(&self.path, &error))
    }

    /// Removes from each series what comes after the moment that is given for its number, or else
    /// everything. If any of them cannot go on from its moment, it removes nothing.
    pub fn keep_until(all: &mut [Self], moment_of: impl Fn(usize) -> Option<u64>) -> Result {
        for (number, Self { path, folder, columns, .. }) in all.iter().enumerate() {
            let check =
                |moment| folder.check_cut(moment).and(folder.check_columns(moment, columns));
            moment_of(number).map_or(Ok(()), check).map_err(|error| unwritable(path, &error))?;
        }
        all.iter_mut().enumerate().try_for_each(|(number, series)| {
            let kept = series.folder.keep_until(moment_of(number), &series.columns);
            kept.and_then(|()| series.publish()).map_err(|error| unwritable(&series.path, &error))
        })
    }

    /// Adds rows of some moments. They follow those of earlier moments.
    pub(super) fn add(&mut self, moments: Moments, table: Table) -> Result {
        self.try_add(moments, table).map_err(|error| unwritable(&self.path, &error))
    }

    /// Notes that the moments so far have all their rows, so that a part can end here.
    pub(super) fn end_moment(&mut self) -> Result {
        self.try_end_moment().map_err(|error| unwritable(&self.path, &error))
    }

    /// Forgets the rows that have been added since the last moment ended.
    pub(super) fn abandon_moment(&mut self) -> Result {
        let NewRows::InOwnPart = self.take_new_rows() else { return Ok(()) };
        self.open = None;
        self.folder.remove_unfinished().map_err(|error| unwritable(&self.path, &error))
    }

    /// Puts all moments that have ended on the disk.
    pub(super) fn flush(&mut self) -> Result {
        let ended = match self.new_rows {
            NewRows::Held(_) => self.end_part(),
            NewRows::InOwnPart => Ok(()),
        };
        ended.and_then(|()| self.publish()).map_err(|error| unwritable(&self.path, &error))
    }

    fn take_new_rows(&mut self) -> NewRows {
        std::mem::replace(&mut self.new_rows, NewRows::Held(Vec::new()))
    }

    /// Writes the rows that wait in memory, if there are any.
    fn write_new_rows(&mut self) -> io::Result<()> {
        let NewRows::Held(tables) = self.take_new_rows() else { return Ok(()) };
        tables.into_iter().try_for_each(|(moments, table)| self.write(moments, table))
    }

    fn try_end_moment(&mut self) -> io::Result<()> {
        self.write_new_rows()?;
        let age = self.last_flush.elapsed();
        let (ends, publishes) = match (&self.open, self.format) {
            (_, Format::Vtk(_)) => (true, age >= COLLECTION_AGE),
            (Some((OpenPart::Parquet(file), _)), _) => {
                let ends = file.bytes_written() >= PART_BYTES || age >= PART_AGE;
                (ends, ends)
            }
            _ => (false, false),
        };
        if ends {
            self.end_part()?;
        }
        if publishes { self.publish() } else { Ok(()) }
    }

    fn try_add(&mut self, moments: Moments, table: Table) -> io::Result<()> {
        let NewRows::Held(tables) = &mut self.new_rows else { return self.write(moments, table) };
        tables.push((moments, table));
        let bytes: usize = tables.iter().map(|(_, table)| table.bytes()).sum();
        if self.open.is_none() || bytes >= PART_BYTES {
            self.end_part()?;
            self.write_new_rows()?;
            self.new_rows = NewRows::InOwnPart;
        }
        Ok(())
    }

    fn write(&mut self, moments: Moments, table: Table) -> io::Result<()> {
        let (part, so_far) = match self.open.take() {
            Some(open) => self.open.insert(open),
            None => self.open.insert((self.begin_part(&table)?, moments.clone())),
        };
        *so_far = *so_far.start()..=*moments.end();
        match part {
            OpenPart::Parquet(file) => file.add(table),
            OpenPart::Vtk(file) => file.add(&table),
        }
    }

    fn begin_part(&self, like: &Table) -> io::Result<OpenPart> {
        let file = self.folder.begin_part()?;
        Ok(match self.format {
            Format::Parquet => OpenPart::Parquet(Box::new(ParquetFile::new(file, like)?)),
            Format::Vtk(geometry) => OpenPart::Vtk(VtkFile::new(file, geometry, like)?),
        })
    }

    fn end_part(&mut self) -> io::Result<()> {
        let Some((part, moments)) = self.open.take() else { return Ok(()) };
        let file = match part {
            OpenPart::Parquet(file) => file.finish(),
            OpenPart::Vtk(file) => file.finish(),
        }?;
        self.folder.commit(file, moments)
    }

    /// Lets a reader find every part that has ended.
    fn publish(&mut self) -> io::Result<()> {
        self.last_flush = Instant::now();
        self.folder.sync();
        if matches!(self.format, Format::Parquet) {
            return Ok(());
        }
        let folder = self.folder.path().file_name().unwrap_or_default().to_string_lossy();
        let entry =
            |part: &Moments| (*part.start(), format!("{folder}/{}", self.folder.name_of(part)));
        let unfinished = self.folder.path().join(".collection");
        let mut file = BufWriter::new(Output::create(&unfinished)?);
        write_collection(&mut file, self.parts().iter().map(entry))?;
        close_on_disk(file)?;
        std::fs::rename(unfinished, &self.path)
    }
}

/// Labels are left out, since the parts hold them as text.
fn describe_columns(table: &Table) -> String {
    let line =
        |it: super::column::Heading| format!("{:?} {:?} {}\n", it.name, it.element, it.elements());
    table.headings().map(line).collect()
}
