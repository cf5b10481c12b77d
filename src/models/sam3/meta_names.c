#include "models/sam3/meta_names.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

/* In names that start with `scope`, the words `from` become `to`. A `from` that ends in a dot takes that dot along. */
typedef struct {
    const char *scope, *from, *to;
    tc_sam3_part part;
} renaming;

#define VIT "vision_encoder.backbone."
#define TEXT "text_encoder."
#define TRACKER "tracker_model."
#define DOWNSAMPLER TRACKER "memory_encoder.mask_downsampler."

/* At each word of a name, the first row that fits applies. */
static const renaming renamings[] = {
    {VIT, "vision_encoder.backbone", "backbone.vision_backbone.trunk"},
    {VIT, "embeddings.patch_embeddings.projection", "patch_embed.proj"},
    {VIT, "embeddings.position_embeddings", "pos_embed", TC_SAM3_AFTER_CLASS_ROW},
    {VIT, "layer_norm", "ln_pre"},
    {VIT, "layers", "blocks"},
    {VIT, "attention", "attn"},
    {VIT, "q_proj", "qkv", TC_SAM3_QUERY_ROWS},
    {VIT, "k_proj", "qkv", TC_SAM3_KEY_ROWS},
    {VIT, "v_proj", "qkv", TC_SAM3_VALUE_ROWS},
    {VIT, "o_proj", "proj"},
    {VIT, "mlp", "mlp"},

    {"", "vision_encoder.neck.fpn_layers", "backbone.vision_backbone.convs"},
    {"", "tracker_neck.fpn_layers", "detector.backbone.vision_backbone.sam2_convs"},
    {"", "0.scale_layers.0", "0.dconv_2x2_0"},
    {"", "scale_layers.0", "dconv_2x2"},
    {"", "scale_layers.2", "dconv_2x2_1"},
    {"", "proj1", "conv_1x1"},
    {"", "proj2", "conv_3x3"},

    {TEXT, "text_encoder.text_model", "backbone.language_backbone.encoder"},
    {TEXT, "embeddings.token_embedding", "token_embedding"},
    {TEXT, "embeddings.position_embedding.weight", "positional_embedding"},
    {TEXT, "encoder.layers", "transformer.resblocks"},
    {TEXT, "layer_norm1", "ln_1"},
    {TEXT, "layer_norm2", "ln_2"},
    {TEXT, "self_attn", "attn"},
    {TEXT, "mlp.fc1", "mlp.c_fc"},
    {TEXT, "mlp.fc2", "mlp.c_proj"},
    {TEXT, "final_layer_norm", "ln_final"},
    {"text_projection.", "text_projection", "backbone.language_backbone.resizer"},

    {"geometry_encoder.", "layers", "encode"},
    {"geometry_encoder.", "vision_layer_norm", "img_pre_norm"},
    {"geometry_encoder.", "prompt_layer_norm", "norm"},
    {"geometry_encoder.", "output_layer_norm", "encode_norm"},
    {"detr_encoder.", "detr_encoder", "transformer.encoder"},

    {"detr_decoder.", "detr_decoder", "transformer.decoder"},
    {"detr_decoder.", "self_attn_layer_norm", "norm2"},
    {"detr_decoder.", "text_cross_attn", "ca_text"},
    {"detr_decoder.", "text_cross_attn_layer_norm", "catext_norm"},
    {"detr_decoder.", "vision_cross_attn", "cross_attn"},
    {"detr_decoder.", "vision_cross_attn_layer_norm", "norm1"},
    {"detr_decoder.", "mlp_layer_norm", "norm3"},
    {"detr_decoder.", "output_layer_norm", "norm"},
    {"detr_decoder.", "box_head", "bbox_embed"},
    {"detr_decoder.", "presence_layer_norm", "presence_token_out_norm"},
    {"detr_decoder.", "presence_head", "presence_token_head"},
    {"detr_decoder.", "box_rpb_embed_x", "boxRPB_embed_x"},
    {"detr_decoder.", "box_rpb_embed_y", "boxRPB_embed_y"},

    {"dot_product_scoring.", "dot_product_scoring", "dot_prod_scoring"},
    {"dot_product_scoring.", "text_mlp", "prompt_mlp"},
    {"dot_product_scoring.", "text_mlp_out_norm", "prompt_mlp.out_norm"},
    {"dot_product_scoring.", "text_proj", "prompt_proj"},
    {"dot_product_scoring.", "query_proj", "hs_proj"},

    {"mask_decoder.", "mask_decoder", "segmentation_head"},
    {"mask_decoder.", "prompt_cross_attn", "cross_attend_prompt"},
    {"mask_decoder.", "prompt_cross_attn_norm", "cross_attn_norm"},
    {"mask_decoder.", "mask_embedder", "mask_predictor.mask_embed"},
    {"mask_decoder.", "instance_projection", "instance_seg_head"},
    {"mask_decoder.", "semantic_projection", "semantic_seg_head"},

    {DOWNSAMPLER, "layers.0.conv", "encoder.0"},
    {DOWNSAMPLER, "layers.0.layer_norm", "encoder.1"},
    {DOWNSAMPLER, "layers.1.conv", "encoder.3"},
    {DOWNSAMPLER, "layers.1.layer_norm", "encoder.4"},
    {DOWNSAMPLER, "layers.2.conv", "encoder.6"},
    {DOWNSAMPLER, "layers.2.layer_norm", "encoder.7"},
    {DOWNSAMPLER, "layers.3.conv", "encoder.9"},
    {DOWNSAMPLER, "layers.3.layer_norm", "encoder.10"},
    {DOWNSAMPLER, "final_conv", "encoder.12"},
    {TRACKER, "tracker_model", "tracker"},
    {TRACKER, "shared_image_embedding.positional_embedding",
     "sam_prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"},
    {TRACKER, "prompt_encoder", "sam_prompt_encoder"},
    {TRACKER, "mask_embed.conv1", "mask_downscaling.0"},
    {TRACKER, "mask_embed.layer_norm1", "mask_downscaling.1"},
    {TRACKER, "mask_embed.conv2", "mask_downscaling.3"},
    {TRACKER, "mask_embed.layer_norm2", "mask_downscaling.4"},
    {TRACKER, "mask_embed.conv3", "mask_downscaling.6"},
    {TRACKER, "mask_decoder", "sam_mask_decoder"},
    {TRACKER, "q_proj", "q_proj"},
    {TRACKER, "k_proj", "k_proj"},
    {TRACKER, "v_proj", "v_proj"},
    {TRACKER, "mlp.proj_in", "mlp.lin1"},
    {TRACKER, "mlp.proj_out", "mlp.lin2"},
    {TRACKER, "proj_in", "layers.0"},
    {TRACKER, "layers.0.weight", "layers.1.weight"},
    {TRACKER, "layers.0.bias", "layers.1.bias"},
    {TRACKER, "proj_out", "layers.2"},
    {TRACKER, "layer_norm", "norm"},
    {TRACKER, "layer_norm4", "norm4"},
    {TRACKER, "layer_norm_final_attn", "norm_final_attn"},
    {TRACKER, "upscale_conv1", "output_upscaling.0"},
    {TRACKER, "upscale_layer_norm", "output_upscaling.1"},
    {TRACKER, "upscale_conv2", "output_upscaling.3"},
    {TRACKER, "memory_encoder", "maskmem_backbone"},
    {TRACKER, "feature_projection", "pix_feat_proj"},
    {TRACKER, "projection", "out_proj"},
    {TRACKER, "memory_fuser", "fuser"},
    {TRACKER, "depthwise_conv", "dwconv"},
    {TRACKER, "pointwise_conv1", "pwconv1"},
    {TRACKER, "pointwise_conv2", "pwconv2"},
    {TRACKER, "scale", "gamma"},
    {TRACKER, "memory_attention", "transformer.encoder"},
    {TRACKER, "object_pointer_proj", "obj_ptr_proj"},
    {TRACKER, "temporal_positional_encoding_projection_layer", "obj_ptr_tpos_proj"},
    {TRACKER, "memory_temporal_positional_encoding", "maskmem_tpos_enc"},
    {TRACKER, "occlusion_spatial_embedding_parameter", "no_obj_embed_spatial"},
    {TRACKER, "no_memory_embedding", "no_mem_embed"},
    {TRACKER, "no_memory_positional_encoding", "no_mem_pos_enc"},
    {TRACKER, "no_object_pointer", "no_obj_ptr"},

    {"", "q_proj.", "in_proj_", TC_SAM3_QUERY_ROWS},
    {"", "k_proj.", "in_proj_", TC_SAM3_KEY_ROWS},
    {"", "v_proj.", "in_proj_", TC_SAM3_VALUE_ROWS},
    {"", "o_proj", "out_proj"},
    {"", "cross_attn", "cross_attn_image"},
    {"", "layer_norm1", "norm1"},
    {"", "layer_norm2", "norm2"},
    {"", "layer_norm3", "norm3"},
    {"", "mlp.fc1", "linear1"},
    {"", "mlp.fc2", "linear2"},
    {"", "layer1", "layers.0"},
    {"", "layer2", "layers.1"},
    {"", "layer3", "layers.2"},
};

static const renaming *find_renaming(const char *name, const char *rest) {
    for (const renaming *row = renamings; row < renamings + TC_COUNT(renamings); row++) {
        const size_t length = strlen(row->from);
        if (strncmp(name, row->scope, strlen(row->scope)) != 0 || strncmp(rest, row->from, length) != 0) continue;
        if (!rest[length] || rest[length] == '.' || rest[length - 1] == '.') return row;
    }
    return NULL;
}

tc_sam3_place tc_sam3_meta_place(const char *name) {
    tc_sam3_place place = {""};
    size_t used = 0;
    for (const char *rest = name; *rest && used < sizeof place.name;) {
        const renaming *row = find_renaming(name, rest);
        const size_t taken = row ? strlen(row->from) : *rest == '.' ? 1 : strcspn(rest, ".");
        used += snprintf(place.name + used, sizeof place.name - used, "%.*s", (int)(row ? strlen(row->to) : taken),
                         row ? row->to : rest);
        if (row && row->part) place.part = row->part;
        rest += taken;
    }
    return place;
}
