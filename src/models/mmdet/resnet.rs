//! `ResNet`, `ResNetV1d` and `ResNeXt`, from their configs.

use super::conv_module::{convolution, norm};
use super::keys::{by_type, only, unmodelled};
use super::{Advice, Backbone, FrozenStages, Lever, Part, Tradeoff};
use crate::config::Node;
use crate::error::Result;
use crate::models::norm::Norm;
use crate::models::resnet::{ResNet, Stage};
use crate::tensor::{Scope, Tensor};

const KEYS: &str = "depth in_channels stem_channels base_channels num_stages strides dilations out_indices style \
                    deep_stem avg_down frozen_stages conv_cfg norm_cfg norm_eval dcn stage_with_dcn with_cp \
                    zero_init_residual groups base_width";

struct Configured {
    network: ResNet,
    levers: Vec<Lever>,
    frozen: FrozenStages,
}

pub(super) fn read(node: &Node) -> Result<Box<dyn Backbone>> {
    only(node, KEYS)?;
    if let Some(cfg) = node
        .find("conv_cfg")?
        .filter(|cfg| !matches!(convolution(cfg), Ok(None)))
    {
        return Err(unmodelled(&cfg));
    }
    if node.whole_or("in_channels", 3)? != 3 {
        return Err(unmodelled(&node.get("in_channels")?));
    }
    let (depth, is_v1d) = (node.get("depth")?, node.kind()? == "ResNetV1d");
    let mut network = of_depth(&depth)?;
    network.stages.truncate(
        node.find("num_stages")?
            .map_or(Ok(4), |count| count.as_whole_in(1..=4))? as usize,
    );

    let (frozen_stages, norm_eval) = (
        node.integer_or("frozen_stages", -1)?,
        node.flag_or("norm_eval", true)?,
    );
    let configured = node
        .find("norm_cfg")?
        .map_or(Ok(Norm::BATCH), |cfg| norm(&cfg))?;
    let norm = |frozen: bool| evaluating_if(configured, norm_eval || frozen);
    let (base_channels, groups) = (
        node.positive_or("base_channels", 64)?,
        node.positive_or("groups", 1)?,
    );
    let (with_cp, out_indices) = (
        node.flag_or("with_cp", false)?,
        node.wholes_or("out_indices", &[0, 1, 2, 3])?,
    );
    network.stem_channels = node.positive_or("stem_channels", base_channels)?;
    network.deep_stem = is_v1d || node.flag_or("deep_stem", false)?;
    (network.stem_frozen, network.stem_norm) = (frozen_stages >= 0, norm(frozen_stages >= 0));

    for (index, stage) in network.stages.iter_mut().enumerate() {
        let planes = base_channels << index;
        let width = if groups == 1 {
            planes
        } else {
            (node.positive_or("base_width", 4)? << index) * groups
        };
        stage.bottleneck = stage.bottleneck.map(|_| width);
        stage.out_channels = if stage.bottleneck.is_some() {
            4 * planes
        } else {
            planes
        };
        stage.groups = groups;
        stage.stride = node.positive_or(&format!("strides.{index}"), stage.stride)?;
        stage.dilation = node.positive_or(&format!("dilations.{index}"), 1)?;
        stage.stride_in_1x1 = node.text_or("style", "pytorch")? == "caffe";
        stage.avg_down = is_v1d || node.flag_or("avg_down", false)?;
        if let (Some(dcn), true) = (
            node.find("dcn")?,
            node.flag_or(&format!("stage_with_dcn.{index}"), false)?,
        ) {
            stage.deformable = convolution(&dcn)?;
        }
        stage.frozen = frozen_stages > index as i64;
        stage.norm = norm(stage.frozen);
        stage.with_cp = with_cp;
        stage.is_output = out_indices.contains(&(index as u64));
    }
    if !network.stages.iter().any(|stage| stage.is_output) {
        return Err(node.error(
            "has no stage among its `out_indices`",
            "List at least one, counted from 0",
        ));
    }

    let stages = network.stages.len() as i64;
    let frozen = FrozenStages {
        path: node.key_of("frozen_stages"),
        stem: 0,
        stages,
        current: frozen_stages,
    };
    let mut levers = vec![Lever::with_cp(node.key_of("with_cp"), with_cp)];
    // ResNeXt has no shallow members, and its weights at other depths have other names.
    if groups == 1 {
        // Only torchvision's form has pretrained weights at every depth.
        let is_plain = matches!(configured, Norm::Batch { .. })
            && network
                .stages
                .iter()
                .all(|stage| stage.deformable.is_none() && !stage.stride_in_1x1 && !stage.avg_down);
        levers.push(Lever {
            label: "Backbone depth",
            key: "depth",
            path: depth.key().into(),
            values: if is_plain {
                &[18., 34., 50., 101., 152.]
            } else {
                &[50., 101.]
            },
            current: depth.as_number()?,
            tradeoff: Tradeoff::Model,
            rising: false,
            helps: "A shallower backbone keeps fewer feature maps.",
            costs: "Accuracy drops, and checkpoints of the deeper model no longer fit.",
        });
    }
    Ok(Box::new(Configured {
        network,
        levers,
        frozen,
    }))
}

/// `ResLayer`: a stage that the C4 detectors run on each RoI.
pub(super) fn shared_head(node: &Node) -> Result<Stage> {
    by_type(node, &[("ResLayer", ())])?;
    only(
        node,
        "depth stage stride dilation style norm_cfg norm_eval with_cp dcn",
    )?;
    let index = node
        .find("stage")?
        .map_or(Ok(3), |stage| stage.as_whole_in(1..=3))?;
    let configured = node
        .find("norm_cfg")?
        .map_or(Ok(Norm::BATCH), |cfg| norm(&cfg))?;
    Ok(Stage {
        stride: node.positive_or("stride", 2)?,
        dilation: node.positive_or("dilation", 1)?,
        stride_in_1x1: node.text_or("style", "pytorch")? == "caffe",
        deformable: node
            .find("dcn")?
            .map_or(Ok(None), |dcn| convolution(&dcn))?,
        norm: evaluating_if(configured, node.flag_or("norm_eval", true)?),
        with_cp: node.flag_or("with_cp", false)?,
        ..of_depth(&node.get("depth")?)?.stages[index as usize]
    })
}

fn of_depth(depth: &Node) -> Result<ResNet> {
    ResNet::of_depth(depth.as_whole()?).ok_or_else(|| {
        depth.error(
            "is not the depth of a ResNet",
            format!("Use one of {:?}", ResNet::DEPTHS),
        )
    })
}

fn evaluating_if(norm: Norm, eval: bool) -> Norm {
    if let Norm::Batch { trained, .. } = norm {
        Norm::Batch { trained, eval }
    } else {
        norm
    }
}

impl Part for Configured {
    fn advise(&self, advice: &mut Advice) {
        advice.levers.extend_from_slice(&self.levers);
        advice.frozen = Some(self.frozen.clone());
    }
}

impl Backbone for Configured {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        self.network.forward(m, images)
    }
}
