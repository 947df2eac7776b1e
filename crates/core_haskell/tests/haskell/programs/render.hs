class Render a where
  render :: a -> String

instance Render Bool where
  render True = "yes"
  render False = "no"

instance Render a => Render (Maybe a) where
  render = maybe "none" (\x -> "some " ++ render x)

instance Render a => Render [a] where
  render = foldr (\x rest -> render x ++ ";" ++ rest) ""

-- >>> render [Just True, Nothing]
-- "some yes;none;" :: [Char]
-- >>> render . map Just
-- :: Render a => [a] -> [Char]
-- >>> render Nothing
-- rejected
-- >>> render [id]
-- rejected
