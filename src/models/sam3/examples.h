/* Brings a prompt's example boxes to the engine. */
#pragma once

#include "models/sam3/network.h"
#include "vision/image.h"

/* There must be no more of them than the network has room for. */
void tc_sam3_write_examples(const tc_sam3_network *network, tc_engine *engine, const tiercel_prompt *prompt,
                            const tc_image *image);
