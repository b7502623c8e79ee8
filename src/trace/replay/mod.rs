//! The replay: one page that holds its own data, style and script.
//!
//! The scripts are joined into one module, in this order. Each uses only those above it.
//!
//! | File | Job |
//! |---|---|
//! | `tools.js` | Elements, canvases, and numbers as text |
//! | `data.js` | The recorded run, which `data.rs` has written |
//! | `colours.js` | Scales of colour, and their keys |
//! | `colourings.js` | What the ground and the entities can be coloured by |
//! | `camera.js` | Zoom, pan and plane |
//! | `map.js` | Draws a frame |
//! | `probe.js` | What is at a point of the map |
//! | `legend.js` | Says what the map shows |
//! | `chart.js` | One curve over the whole run |
//! | `panel.js` | The figures, marks and charts |
//! | `address.js` | The view as the part of the address after `#` |
//! | `player.js` | Keeps the view, and shows it |
//! | `mouse.js`, `keys.js` | Change the view |
//! | `start.js` | Opens the page |

mod data;

use super::capture::Capture;
use data::Page;
use serde::Serialize;
use serde_json::ser::Formatter;
use std::io::{Result, Write};

const OPENING: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<style>\n",
    include_str!("style.css"),
    "</style>\n",
    include_str!("page.html"),
    "<script id=\"data\" type=\"application/json\">"
);
const CLOSING: &str = concat!(
    "</script>\n<script type=\"module\">\n",
    include_str!("tools.js"),
    include_str!("data.js"),
    include_str!("colours.js"),
    include_str!("colourings.js"),
    include_str!("camera.js"),
    include_str!("map.js"),
    include_str!("probe.js"),
    include_str!("legend.js"),
    include_str!("chart.js"),
    include_str!("panel.js"),
    include_str!("address.js"),
    include_str!("player.js"),
    include_str!("mouse.js"),
    include_str!("keys.js"),
    include_str!("start.js"),
    "</script>\n</html>\n"
);

/// Writes JSON with no `<`, which could end the script element or open a comment in it.
struct InsideScript;

impl Formatter for InsideScript {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, file: &mut W, text: &str) -> Result<()> {
        for (index, piece) in text.split('<').enumerate() {
            file.write_all(if index == 0 { b"" } else { br"\u003c" })?;
            file.write_all(piece.as_bytes())?;
        }
        Ok(())
    }
}

pub(super) fn write(captures: &[Capture], file: &mut impl Write) -> Result<()> {
    file.write_all(OPENING.as_bytes())?;
    let mut serializer = serde_json::Serializer::with_formatter(&mut *file, InsideScript);
    Page::new(captures).serialize(&mut serializer)?;
    file.write_all(CLOSING.as_bytes())
}
