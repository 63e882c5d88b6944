ibat_layer(answers
  answer_writer.c
)
