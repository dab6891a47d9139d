//! The parts that are modelled, by the name that `type` gives them.

use super::keys::by_type;
use super::*;

type Read<T> = fn(&Node) -> Result<Box<T>>;
type ReadHead = fn(&Node, &Cfgs) -> Result<Box<dyn DenseHead>>;
type ReadDetector = fn(&Node, &Cfgs) -> Result<Box<dyn Detector>>;

const DETECTORS: &[(&str, ReadDetector)] = &[
    ("FasterRCNN", two_stage::read),
    ("MaskRCNN", two_stage::read),
    ("CascadeRCNN", two_stage::read),
    ("DETR", detr::read),
    ("RPN", single_stage::rpn),
    ("SingleStageDetector", single_stage::read),
    ("RetinaNet", single_stage::read),
    ("FCOS", single_stage::read),
    ("ATSS", single_stage::read),
    ("GFL", single_stage::read),
    ("YOLOV3", single_stage::read),
    ("YOLOX", single_stage::read),
    ("RTMDet", single_stage::read),
    ("SOLO", single_stage::segmentor),
    ("SOLOv2", single_stage::segmentor),
];

#[rustfmt::skip]
const BACKBONES: &[(&str, Read<dyn Backbone>)] = &[
    ("SwinTransformer", swin::read),
    ("CSPDarknet", csp::backbone),
    ("CSPNeXt", csp::backbone),
    ("Darknet", darknet::read),
    ("MobileNetV2", mobilenet::read),
    ("SSDVGG", ssd_vgg::read),
    ("ResNet", resnet::read),
    ("ResNetV1d", resnet::read),
    ("ResNeXt", resnet::read),
];

#[rustfmt::skip]
const NECKS: &[(&str, Read<dyn Neck>)] = &[
    ("CSPNeXtPAFPN", csp::neck),
    ("SSDNeck", ssd_vgg::neck),
    ("YOLOV3Neck", darknet::neck),
    ("YOLOXPAFPN", csp::neck),
    ("FPN", fpn::read),
    ("ChannelMapper", fpn::channel_mapper),
];

#[rustfmt::skip]
const DENSE_HEADS: &[(&str, ReadHead)] = &[
    ("RetinaHead", dense::retina::read),
    ("FCOSHead", dense::fcos::read),
    ("ATSSHead", dense::atss::read),
    ("GFLHead", dense::atss::gfl),
    ("SSDHead", dense::ssd::read),
    ("YOLOV3Head", dense::yolo::read),
    ("YOLOXHead", dense::yolox::read),
    ("RTMDetHead", dense::rtmdet::read),
    ("RTMDetSepBNHead", dense::rtmdet::read),
    ("RTMDetInsSepBNHead", dense::rtmdet::read),
    ("SOLOHead", solo::v1::read),
    ("DecoupledSOLOHead", solo::v1::read),
    ("DecoupledSOLOLightHead", solo::v1::read),
    ("SOLOV2Head", solo::v2::read),
    ("RPNHead", rpn_head::read),
];

/// Builds the config's `model`. Releases before 2.9 kept `train_cfg` and `test_cfg` beside it.
pub fn detector(config: &Node) -> Result<Box<dyn Detector>> {
    let model = config.get("model")?;
    let cfg = |key| {
        model
            .find(key)?
            .map_or_else(|| config.find(key), |node| Ok(Some(node)))
    };
    by_type(&model, DETECTORS)?(
        &model,
        &Cfgs {
            train: cfg("train_cfg")?,
            test: cfg("test_cfg")?,
        },
    )
}

pub(super) fn backbone(node: &Node) -> Result<Box<dyn Backbone>> {
    by_type(node, BACKBONES)?(node)
}

pub(super) fn neck(node: &Node) -> Result<Box<dyn Neck>> {
    by_type(node, NECKS)?(node)
}

pub(super) fn dense_head(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    by_type(node, DENSE_HEADS)?(node, cfgs)
}
