//! The three plays side by side, on one scale, with a bar for each frame.

use egui::{Align2, Color32, FontId, Painter, Rect, Stroke, pos2, vec2};

use super::materials::FRAMES;
use super::plays::{FRAME_TIME, Play, milliseconds};

const COLORS: [Color32; 3] = [
    Color32::from_rgb(255, 112, 102),
    Color32::from_rgb(255, 200, 87),
    Color32::from_rgb(94, 224, 160),
];
const TEXT: Color32 = Color32::from_gray(200);

/// Shows the first `frames` of each, in the lowest third of the screen.
pub fn draw(ui: &egui::Ui, plays: &[Play; 3], frames: usize) {
    let screen = ui.max_rect();
    let tallest = plays.iter().map(Play::worst).fold(2 * FRAME_TIME, Ord::max);
    let size = vec2((screen.width() - 8.0) / 3.0, screen.height() / 3.0);
    for ((column, play), color) in (0u8..).zip(plays).zip(COLORS) {
        let corner = pos2(
            4.0 + f32::from(column) * size.x,
            screen.bottom() - size.y - 2.0,
        );
        let card = Rect::from_min_size(corner, size)
            .shrink(4.0)
            .translate(vec2(0.0, 1.0));
        draw_card(
            ui.painter(),
            card,
            play,
            color,
            milliseconds(tallest),
            frames,
        );
    }
}

fn draw_card(
    painter: &Painter,
    card: Rect,
    play: &Play,
    color: Color32,
    tallest: f32,
    frames: usize,
) {
    painter.rect_filled(card, 5.0, Color32::from_rgb(28, 31, 46));
    let inside = card.shrink2(vec2(8.0, 5.0));
    let small = FontId::proportional(10.5);
    painter.text(
        inside.left_top(),
        Align2::LEFT_TOP,
        play.title,
        FontId::proportional(13.0),
        color,
    );
    let worst = format!(
        "longest wait of a frame: {:.2} ms",
        milliseconds(play.worst())
    );
    painter.text(
        inside.left_top() + vec2(0.0, 16.0),
        Align2::LEFT_TOP,
        worst,
        small.clone(),
        Color32::WHITE,
    );
    painter.text(
        inside.left_bottom(),
        Align2::LEFT_BOTTOM,
        &play.remark,
        small,
        TEXT,
    );

    let plot = Rect::from_min_max(inside.min + vec2(0.0, 32.0), inside.max - vec2(0.0, 15.0));
    let level = |wait| plot.bottom() - plot.height() * milliseconds(wait) / tallest;
    painter.hline(
        plot.x_range(),
        level(FRAME_TIME),
        Stroke::new(1.0, Color32::from_gray(80)),
    );
    painter.text(
        pos2(plot.right(), level(FRAME_TIME)),
        Align2::RIGHT_BOTTOM,
        "1/60 s",
        FontId::proportional(9.0),
        TEXT,
    );
    let step = plot.width() / FRAMES as f32;
    for (frame, &wait) in play.waits.iter().enumerate().take(frames) {
        let left = plot.left() + step * frame as f32;
        let bar = Rect::from_min_max(
            pos2(left, level(wait).min(plot.bottom() - 1.0)),
            pos2(left + step, plot.bottom()),
        );
        painter.rect_filled(bar, 0.0, color);
    }
}
