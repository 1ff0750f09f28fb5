"""What frameworks call their columns. Names are compared without case or punctuation."""


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Ids, best first. The weak ones may count rows or captions instead of images.
IMAGE_IDS = _names("cocoid image_id image_key youtube_id video_id audio_id")
FILE_NAMES = _names(
    "file_name image_name image image_path image_file img img_name img_path images file "
    "file_path path img_id open_images_id"
)
WEAK_IDS = _names(
    "id question_id mr key name uid uuid index idx doc_id fname image_index photo photo_id "
    "picture video video_name video_path audio audio_path item item_id query_id qid"
)
IDS = IMAGE_IDS + FILE_NAMES + WEAK_IDS
SPARE_IDS = _names("image_url url coco_url flickr_url")  # Ids only where there is no other.
CAPTION_NUMBER = r"(#\w+)?#\d+$"  # What Flickr adds to an image's name, as in `name.jpg#0`.
# A frame's unnamed index, once it has been saved.
INDEXES = ("column 1", "Unnamed: 0", "__index_level_0__")

# What R, pandas and databases write for a missing value.
PLACEHOLDERS = _names("NA nan NaN <NA> NULL")
# Who speaks in a chat.
ASKERS = _names("system developer user human")
ANSWERERS = _names("assistant gpt model ai")

# Keys under which a JSON object holds its rows.
WRAPPERS = _names(
    "data images results predictions references captions samples sentences logs outputs imgToEval"
)
VALIDATION = _names("val valid validation validate")
SPLITS = ("train", *VALIDATION, "dev", "test")

PREDICTED = _names("prediction predictions pred preds predict predicted output model_output y_pred")
PREDICTED_CAPTIONS = PREDICTED + _names(
    "pred_caption predicted_caption caption_predicted generated_text generated_caption generated "
    "generation hyp hypothesis candidate candidates response filtered_resps"
)
TRUE = _names("gt gts ground_truth gold target targets y_true")
REFERENCES = TRUE + _names(
    "references reference refs ref reference_strs reference_captions reference_caption "
    "caption_reference mult_references gt_caption gt_captions annotations_captions sentences "
    "sentences_raw"
)
CAPTIONS = _names(
    "caption captions caption_str text comment sentence description answer answers raw report"
)

TAG = _names("tag label label_name tag_name concept class category keyword")
TAGS = _names(
    "tags labels image_labels concepts classes categories keywords attribute_ids cuis "
    "finding_labels"
)
_OF_TAGS = _names("tag tags label labels")
PREDICTED_TAGS = (
    *PREDICTED,
    *(f"{side}_{tags}" for side in ("pred", "predicted") for tags in _OF_TAGS),
    "top",
)
TRUE_TAGS = (*TRUE, "truth", *(f"{side}_{tags}" for side in ("gt", "true") for tags in _OF_TAGS))
SCORES = _names(
    "score scores confidence confidences conf probability probabilities prob probs logit logits "
    "similarity similarities pred_score y_score y_prob"
)
GRADES = _names("grade grades relevance rel")
VALUES = _names("value weight")
RANKS = _names("rank position")

# Numbers about an image or a run. In a table with a column for each tag, they are no tags.
MEASURES = _names(
    "width height image_width image_height img_width img_height fold kfold fold_id split epoch "
    "step seed batch timestamp age patient_age patient_id study_id subject_id year loss seconds "
    "latency is_train is_val is_valid is_test"
)
# These say where a row came from. If their cells never repeat, they hold something else.
ORIGINS = _names("model model_id model_name system sys method source")
# Columns that are known to fill no role.
_OTHER_FACTS = _names(
    "day month hour minute second license licence date date_captured time dataset "
    "subset domain category language lang group "
    "prompt question instruction input query history messages thinking reasoning metadata notes "
    "note remarks remark comments tokens caption_tokens caption_id comment_number sen_id ann_id "
    "answer_id annotator annotator_id worker_id run_id batch_id user_id sex gender frontal_lateral "
    "ap_pa view_position"
)
HARMLESS = MEASURES + ORIGINS + SPARE_IDS + _OTHER_FACTS
