//! Reads `ResNet`, `ResNetV1d`, `ResNeXt` and `ResLayer`.

use super::advice::slider;
use super::keys::{check_keys, check_type, optional, unmodelled};
use super::{Advice, layers};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::Backbone;
use crate::models::norm::Norm;
use crate::models::resnet::{ResNet, Stage};
use crate::trainers::Remedy;
use crate::trainers::common::usual_knobs::{LIGHTER_BACKBONE, planning_counts};
use crate::trainers::mmdet::weights;

const KEYS: &[&str] = &[
    "depth",
    "in_channels",
    "stem_channels",
    "base_channels",
    "num_stages",
    "strides",
    "dilations",
    "out_indices",
    "style",
    "deep_stem",
    "avg_down",
    "frozen_stages",
    "conv_cfg",
    "norm_cfg",
    "norm_eval",
    "dcn",
    "stage_with_dcn",
    "with_cp",
    "zero_init_residual",
    "groups",
    "base_width",
];
const RES_LAYER_KEYS: &[&str] = &[
    "depth",
    "stage",
    "stride",
    "dilation",
    "style",
    "norm_cfg",
    "norm_eval",
    "with_cp",
    "dcn",
];

const SHALLOWER: Remedy = Remedy {
    helps: "A shallower backbone keeps fewer feature maps.",
    costs: "Accuracy drops, and checkpoints of the deeper model no longer fit.",
    ..LIGHTER_BACKBONE
};

/// The keys that apply to the stem and to every stage.
struct Options {
    is_v1d: bool,
    frozen_stages: i64,
    norm_eval: bool,
    norm: Norm,
    base_channels: u64,
    groups: u64,
    with_cp: bool,
    out_indices: Vec<u64>,
}

pub fn read(node: &Node, advice: &mut Advice) -> Result<Box<dyn Backbone>> {
    check_modelled(node)?;
    let depth = node.get("depth")?;
    let mut network = of_depth(&depth)?;
    let num_stages = optional(node, "num_stages", |count| count.as_whole_in(1..=4))?;
    network.stages.truncate(num_stages.unwrap_or(4) as usize);

    let options = Options::read(node)?;
    network.stem_channels = node.positive_or("stem_channels", options.base_channels)?;
    network.deep_stem = options.is_v1d || node.flag_or("deep_stem", false)?;
    network.stem_frozen = options.frozen_stages >= 0;
    network.stem_norm = with_eval(options.norm, options.norm_eval || network.stem_frozen);
    for (index, stage) in network.stages.iter_mut().enumerate() {
        options.configure(node, index, stage)?;
    }
    if !network.stages.iter().any(|stage| stage.is_output) {
        return Err(node.error(
            "has no stage among its `out_indices`",
            "List at least one, counted from 0",
        ));
    }

    advice.add_frozen_stages(node, 0, network.stages.len(), options.frozen_stages);
    advice.add_checkpointing(node, options.with_cp);
    // ResNeXt has no shallow members, and its weights at other depths have other names.
    if options.groups == 1 {
        add_depth_knob(&depth, &network, advice)?;
    }
    Ok(Box::new(network))
}

fn check_modelled(node: &Node) -> Result<()> {
    check_keys(node, KEYS)?;
    if let Some(cfg) = node.find("conv_cfg")?
        && layers::deformable(&cfg) != Ok(None)
    {
        return Err(unmodelled(&cfg));
    }
    if node.whole_or("in_channels", 3)? != 3 {
        return Err(unmodelled(&node.get("in_channels")?));
    }
    Ok(())
}

impl Options {
    fn read(node: &Node) -> Result<Self> {
        Ok(Self {
            is_v1d: node.kind()? == "ResNetV1d",
            frozen_stages: node.integer_or("frozen_stages", -1)?,
            norm_eval: node.flag_or("norm_eval", true)?,
            norm: norm(node)?,
            base_channels: node.positive_or("base_channels", 64)?,
            groups: node.positive_or("groups", 1)?,
            with_cp: node.flag_or("with_cp", false)?,
            out_indices: node.wholes_or("out_indices", &[0, 1, 2, 3])?,
        })
    }

    /// Changes a stage of torchvision's network as the config says.
    fn configure(&self, node: &Node, index: usize, stage: &mut Stage) -> Result<()> {
        let planes = self.base_channels << index;
        let width = if self.groups == 1 {
            planes
        } else {
            (node.positive_or("base_width", 4)? << index) * self.groups
        };
        if stage.bottleneck.is_some() {
            stage.bottleneck = Some(width);
            stage.out_channels = 4 * planes;
        } else {
            stage.out_channels = planes;
        }
        stage.groups = self.groups;
        stage.stride = node.positive_or(&format!("strides.{index}"), stage.stride)?;
        stage.dilation = node.positive_or(&format!("dilations.{index}"), 1)?;
        stage.stride_in_1x1 = is_caffe_style(node)?;
        stage.avg_down = self.is_v1d || node.flag_or("avg_down", false)?;
        let dcn = node.find("dcn")?;
        if node.flag_or(&format!("stage_with_dcn.{index}"), false)?
            && let Some(dcn) = dcn
        {
            stage.deformable = layers::deformable(&dcn)?;
        }
        stage.frozen = self.frozen_stages > index as i64;
        stage.norm = with_eval(self.norm, self.norm_eval || stage.frozen);
        stage.with_cp = self.with_cp;
        stage.is_output = self.out_indices.contains(&(index as u64));
        Ok(())
    }
}

fn add_depth_knob(depth: &Node, network: &ResNet, advice: &mut Advice) -> Result<()> {
    // Only torchvision's form has pretrained weights at every depth.
    let is_plain = |stage: &Stage| {
        matches!(stage.norm, Norm::Batch { .. })
            && stage.deformable.is_none()
            && !stage.stride_in_1x1
            && !stage.avg_down
    };
    let depths: &[f64] = if network.stages.iter().all(is_plain) {
        &[18., 34., 50., 101., 152.]
    } else {
        &[50., 101.]
    };
    let path = depth.key().to_owned();
    let current = depth.as_whole()?;
    advice.add_knob(move |config| {
        let knob = slider(
            "Backbone depth",
            "depth",
            &path,
            depths,
            current as f64,
            SHALLOWER,
        );
        // A `shared_head` is a stage of bottleneck blocks, so it does not fit a backbone of basic blocks.
        let has_shared_head = config
            .value()
            .at("model.roi_head.shared_head.type")
            .is_some();
        let least = if has_shared_head { 50 } else { 0 };
        planning_counts(knob, |depth| {
            depth >= least && weights::exist_at(config, current, depth)
        })
    });
    Ok(())
}

/// `ResLayer`: the stage that the C4 detectors run on each RoI.
pub fn shared_head(node: &Node) -> Result<Stage> {
    check_type(node, &["ResLayer"])?;
    check_keys(node, RES_LAYER_KEYS)?;
    let index = optional(node, "stage", |stage| stage.as_whole_in(1..=3))?.unwrap_or(3);
    let norm = norm(node)?;
    Ok(Stage {
        stride: node.positive_or("stride", 2)?,
        dilation: node.positive_or("dilation", 1)?,
        stride_in_1x1: is_caffe_style(node)?,
        deformable: optional(node, "dcn", layers::deformable)?.flatten(),
        norm: with_eval(norm, node.flag_or("norm_eval", true)?),
        with_cp: node.flag_or("with_cp", false)?,
        ..of_depth(&node.get("depth")?)?.stages[index as usize]
    })
}

fn of_depth(depth: &Node) -> Result<ResNet> {
    let unknown = || {
        depth.error(
            "is not the depth of a ResNet",
            format!("Use one of {:?}", ResNet::DEPTHS),
        )
    };
    ResNet::of_depth(depth.as_whole()?).ok_or_else(unknown)
}

fn is_caffe_style(node: &Node) -> Result<bool> {
    Ok(node.text_or("style", "pytorch")? == "caffe")
}

fn norm(node: &Node) -> Result<Norm> {
    Ok(optional(node, "norm_cfg", layers::norm)?.unwrap_or(Norm::BATCH))
}

/// Sets whether a batch norm stays in `eval()` mode during training.
fn with_eval(norm: Norm, eval: bool) -> Norm {
    match norm {
        Norm::Batch { trained, .. } => Norm::Batch { trained, eval },
        other => other,
    }
}
