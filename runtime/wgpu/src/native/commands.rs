//! Recorded commands, and running them.

use std::ops::Range;
use std::time::Instant;

use hotshade_device::{
    Address, Aspect, Attachment, Bindings, ClearValue, Device, Dispatch, Draw, DrawResources,
    Error, Region, RenderState, Vertices, Workgroups,
};
use wgpu::hal;

use super::pipelines::{RenderPipeline, Stage};
use super::resources::{QuerySet, Span, Texture, TextureView};

#[derive(Debug)]
pub struct CommandBuffer(pub Vec<Command>);

#[derive(Debug)]
pub enum Command {
    Zero(Span),
    CopyBytes {
        from: Span,
        to: Address,
    },
    CopyTexels {
        from: (Texture, Region),
        to: (Texture, Region),
    },
    Upload(Transfer),
    Download(Transfer),
    Clear(TextureView, u32, ClearValue),
    Resolve {
        from: Attachment,
        to: Attachment,
    },
    Dispatch(Stage, Bindings, Workgroups),
    Draw(Box<DrawCommand>),
    ResetQueries(QuerySet, Range<u32>),
    Timestamp(QuerySet, u32),
    CopyQueries {
        from: QuerySet,
        range: Range<u32>,
        to: Address,
        stride: u64,
    },
}

#[derive(Debug)]
pub struct DrawCommand {
    pub pipeline: RenderPipeline,
    pub bindings: Bindings,
    pub resources: DrawResources,
    pub state: RenderState,
    pub vertices: Vertices,
    /// The query that counts its samples.
    pub occlusion: Option<(QuerySet, u32)>,
}

/// A copy between a buffer and a texture.
#[derive(Debug)]
pub struct Transfer {
    pub buffer: Address,
    pub layout: wgpu::TexelCopyBufferLayout,
    pub texture: Texture,
    pub region: Region,
}

/// A region for each aspect that a copy names.
pub fn regions(
    base: &hal::TextureCopyBase,
    size: hal::CopyExtent,
) -> impl Iterator<Item = Region> + use<> {
    let level = base.mip_level;
    let origin = [
        base.origin.x,
        base.origin.y,
        base.origin.z + base.array_layer,
    ];
    base.aspect.iter().map(move |aspect| Region {
        level,
        aspect: match aspect {
            hal::FormatAspects::DEPTH => Aspect::Depth,
            hal::FormatAspects::STENCIL => Aspect::Stencil,
            _ => Aspect::All,
        },
        origin,
        size: [size.width, size.height, size.depth],
    })
}

impl Texture {
    fn zeros(&self, region: &Region) -> Vec<u8> {
        vec![0; self.description.region_bytes(region) as usize]
    }

    pub fn read(&self, device: &mut dyn Device, region: &Region) -> Result<Vec<u8>, Error> {
        let mut texels = self.zeros(region);
        device.read_texture(self.id, region, &mut texels)?;
        Ok(texels)
    }
}

impl Transfer {
    /// Each row of `texels`, with its address in the buffer.
    fn rows<'a>(
        &self,
        texels: &'a mut [u8],
    ) -> impl Iterator<Item = (Address, &'a mut [u8])> + use<'a> {
        let [_, height, depth] = self.region.size;
        let rows =
            u64::from(height.div_ceil(self.texture.description.format.channels().block_size()));
        let row_bytes = texels.len() as u64 / (rows * u64::from(depth)).max(1);
        let pitch = self.layout.bytes_per_row.map_or(row_bytes, u64::from);
        let rows_apart = self.layout.rows_per_image.map_or(rows, u64::from);
        let start = self.buffer.offset(self.layout.offset);
        let addresses = (0..).map(move |row: u64| {
            start.offset((row / rows.max(1) * rows_apart + row % rows.max(1)) * pitch)
        });
        addresses.zip(texels.chunks_mut(row_bytes.max(1) as usize))
    }
}

/// wgpu zeroes attachments with a render pass, even on a device that cannot draw.
fn zero_by_copy(
    device: &mut dyn Device,
    target: &TextureView,
    value: ClearValue,
) -> Result<(), Error> {
    let aspect = match value {
        ClearValue::Color([0.0, 0.0, 0.0, 0.0]) => Aspect::All,
        ClearValue::Depth(0.0) => Aspect::Depth,
        ClearValue::Stencil(0) => Aspect::Stencil,
        _ => return Err(Error::OnlyCompute),
    };
    let mut region = target
        .texture
        .description
        .region(target.description.first_level);
    (region.aspect, region.origin[2], region.size[2]) = (
        aspect,
        target.description.first_layer,
        target.description.layers,
    );
    device.write_texture(target.texture.id, &region, &target.texture.zeros(&region))
}

impl DrawCommand {
    fn run(&self, device: &mut dyn Device) -> Result<(), Error> {
        let pipeline = &self.pipeline.0;
        let mut draw = Draw::new(
            pipeline.vertex.loaded(),
            pipeline.fragment.as_ref().map(Stage::loaded),
        );
        (draw.bindings, draw.resources, draw.state) =
            (self.bindings.clone(), self.resources.clone(), self.state);
        let samples = draw.run(device, self.vertices)?;
        if let Some((set, index)) = &self.occlusion {
            set.0.lock()[*index as usize] += samples;
        }
        Ok(())
    }
}

impl Command {
    /// The stages that it runs.
    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        let (first, second) = match self {
            Self::Dispatch(stage, ..) => (Some(stage), None),
            Self::Draw(draw) => (
                Some(&draw.pipeline.0.vertex),
                draw.pipeline.0.fragment.as_ref(),
            ),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// Timestamps count nanoseconds from `epoch`.
    pub fn run(&self, device: &mut dyn Device, epoch: Instant) -> Result<(), Error> {
        match self {
            Self::Zero(span) => device.write(span.address, &vec![0; span.bytes as usize])?,
            Self::CopyBytes { from, to } => {
                let bytes = device.download(from.address, from.bytes as usize)?;
                device.write(*to, &bytes)?;
            }
            Self::CopyTexels { from, to } => {
                let texels = from.0.read(device, &from.1)?;
                device.write_texture(to.0.id, &to.1, &texels)?;
            }
            Self::Upload(transfer) => {
                let mut texels = transfer.texture.zeros(&transfer.region);
                transfer
                    .rows(&mut texels)
                    .try_for_each(|(address, row)| device.read(address, row))?;
                device.write_texture(transfer.texture.id, &transfer.region, &texels)?;
            }
            Self::Download(transfer) => {
                let mut texels = transfer.texture.read(device, &transfer.region)?;
                transfer
                    .rows(&mut texels)
                    .try_for_each(|(address, row)| device.write(address, row))?;
            }
            Self::Clear(target, _, value) if !device.can_draw() => {
                zero_by_copy(device, target, *value)?
            }
            Self::Clear(target, slice, value) => device.clear(
                Attachment {
                    view: target.view.id,
                    slice: *slice,
                },
                *value,
            )?,
            Self::Resolve { from, to } => device.resolve(*from, *to)?,
            Self::Dispatch(stage, bindings, workgroups) => {
                Dispatch::with_bindings(stage.code.reflection(), bindings.clone()).launch(
                    device,
                    stage.kernel,
                    *workgroups,
                )?;
            }
            Self::Draw(draw) => draw.run(device)?,
            Self::ResetQueries(set, range) => {
                set.0.lock()[range.start as usize..range.end as usize].fill(0)
            }
            Self::Timestamp(set, index) => {
                set.0.lock()[*index as usize] = epoch.elapsed().as_nanos() as u64
            }
            Self::CopyQueries {
                from,
                range,
                to,
                stride,
            } => {
                let results = from.0.lock();
                for (place, index) in (0..).zip(range.clone()) {
                    device.write(
                        to.offset(place * stride),
                        &results[index as usize].to_le_bytes(),
                    )?;
                }
            }
        }
        Ok(())
    }
}
