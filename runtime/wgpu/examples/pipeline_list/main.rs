//! Times a list of pipelines through wgpu, with and without Hotshade.
//!
//! `pipeline_list LIST.json` times the wrapped instance, under `benches/with-radv` or on any driver whose
//! own disk cache is off. `pipeline_list --radv LIST.json [NAME]` times the RADV route on the virtual Radeon.

mod draws;
mod list;
mod route;
mod wrapper;

use std::env;
use std::path::Path;

fn main() -> list::Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["--radv", list, name @ ..] if name.len() < 2 => {
            route::compare(list, name.first().copied())
        }
        ["--start", start, directory, list, name @ ..] => route::run(
            start.parse()?,
            Path::new(directory),
            Path::new(list),
            name.first().copied(),
        ),
        [list] => wrapper::compare(Path::new(list)).and_then(|()| draws::compare()),
        _ => Err("usage: pipeline_list LIST.json | pipeline_list --radv LIST.json [NAME]".into()),
    }
}
