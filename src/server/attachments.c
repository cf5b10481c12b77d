#include "server/attachments.h"

#include "formats/npz.h"
#include "models/result.h"
#include "render/result_picture.h"

tc_status tc_attachment_picture(const tc_job *job, uint8_t **bytes, size_t *size, tc_error *err) {
    const tc_model_info *model = &job->request->service->model->info;
    return tc_result_png(job->frame, job->result, model->name, model->notice, bytes, size, err);
}

tc_status tc_attach_image_area(const tc_job *job, json_t **reply, tc_error *err) {
    if (!job->result->answers) return TIERCEL_OK;
    tc_rect area;
    TC_TRY(tc_result_image_area(job->frame, job->result, &area, err));
    *reply =
        tc_json_put(*reply, "image_in_picture", json_pack("[f, f, f, f]", area.x, area.y, area.width, area.height));
    return *reply ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_attachment_npz(const tc_job *job, uint8_t **bytes, size_t *size, tc_error *err) {
    tc_arena *arena = &job->request->arena;
    const tc_tensor_list *heads = &job->result->scene.heads, *outputs = &job->result->tensors;
    const int count = heads->count + outputs->count;
    const char **names = TC_NEW(arena, const char *, count + 1);
    tc_tensor *tensors = TC_NEW(arena, tc_tensor, count + 1);
    if (!names || !tensors) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        const bool is_head = i < heads->count;
        const tiercel_tensor *array = is_head ? &heads->at[i] : &outputs->at[i - heads->count];
        names[i] = tc_arena_format(arena, "%s%s", is_head ? "" : "outputs/", array->name);
        if (!names[i]) return tc_out_of_memory(err);
        tensors[i] = tc_tensor_view(array);
    }
    return tc_npz_encode(names, tensors, count, bytes, size, err);
}
