# What each flaw is, and what to do about it. A description says what was measured, and only suggests a cause.

soft:
  description: It is not sharp where people look.
  advice: >-
    If the softness is not meant, take it again with the focus on the subject, or with a smaller aperture for more depth
    of field. Sharpening helps only slight softness; the photo may still serve at a small size.
shaken:
  description: Detail is smeared in one direction, as when the camera or the subject moves.
  advice: >-
    Use a faster shutter speed, raising the ISO if need be, or steady the camera with a tripod or stabilisation.
    Editing can hardly undo a smear, so look for another frame of the same moment.
noisy:
  description: Grain shows in areas that should be smooth.
  advice: >-
    Apply noise reduction, best to the raw file, or use it smaller. Next time gather more light, with a wider aperture
    or a longer exposure, so that the ISO can be lower.
compressed:
  description: Heavy JPEG compression has left blocks.
  advice: >-
    Go back to the original and export it at a JPEG quality of 85 or more. Saving this copy at a higher quality brings
    nothing back.
upscaled:
  description: It has less detail than its size promises, as when a small picture is enlarged.
  advice: Find the full-size original, or use this copy at a smaller size.
dark:
  description: Even its brightest parts are dark.
  advice: >-
    If the darkness is not meant, raise the exposure in an editor, best from the raw file, and expect more grain.
    Next time add light or expose for longer.
blown:
  description: Much of what people look at is pure white, with no detail left.
  advice: >-
    Pull the highlights down in the raw file, if there is one; a JPEG cannot get them back. Next time expose for the
    highlights, by setting the exposure compensation a stop or two lower.
