//! `--window`, on an X server whose screen is a file.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const WIDTH: usize = 128;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Whether the path tracer's red and blue spheres are where they belong, in an XWD file of the screen.
fn shows_the_spheres(file: &[u8]) -> bool {
    let pixels: &[[u8; 4]] = file[file.len() - 4 * WIDTH * WIDTH..].as_chunks().0;
    let mean = |x: usize, y: usize, channel: usize| {
        let patch = (0..16).map(|index| pixels[(y + index / 4) * WIDTH + x + index % 4]);
        patch.map(|pixel| u32::from(pixel[channel])).sum::<u32>() / 16
    };
    let (blue, red) = (0, 2);
    mean(26, 26, red) > mean(26, 26, blue) + 50 && mean(86, 44, blue) > mean(86, 44, red) + 20
}

#[test]
#[ignore = "needs Xvfb, and lavapipe: see testing/install/lavapipe"]
fn each_kind_of_device_presents_its_frames() {
    for device in [
        "--target gfx1100 --cache cache",
        "--target sm_90 --cache cache",
        "--device driver",
        "--device vulkan --cache cache",
    ] {
        let folder = tempfile::tempdir().unwrap();
        let mut server = Command::new("Xvfb");
        server.args(
            format!("-displayfd 1 -nolisten tcp -fbdir . -screen 0 {WIDTH}x{WIDTH}x24").split(' '),
        );
        let mut server = Running(
            server
                .current_dir(&folder)
                .stdout(Stdio::piped())
                .spawn()
                .expect("Xvfb"),
        );
        let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
        let display = format!(":{}", lines.next().expect("Xvfb's display").unwrap());

        let mut demo = Command::new(env!("CARGO_BIN_EXE_hotshade-demos"));
        demo.args(format!("pathtracer --window --width {WIDTH} {device}").split(' '));
        let mut demo = Running(
            demo.current_dir(&folder)
                .env("DISPLAY", display)
                .spawn()
                .unwrap(),
        );
        let deadline = Instant::now() + Duration::from_secs(120);
        while !shows_the_spheres(&std::fs::read(folder.path().join("Xvfb_screen0")).unwrap()) {
            assert_eq!(demo.0.try_wait().unwrap(), None, "{device}");
            assert!(Instant::now() < deadline, "{device}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
